# Fails on each error or warning in Godot's output that no `expect:` line announced, and on each that did not come.

function fail(why) { print FILENAME ":" FNR ": " why; failed = 1 }
function settle() { while (first < count) fail("no error said: " wanted[first++]) }

BEGIN { first = count = 0 }
/^expect: / { wanted[count++] = substr($0, 9); next }
/^test: / { settle() }
/ERROR:|WARNING:|[Ll]eaked|panic|handle_crash/ {
  if (first < count && index($0, wanted[first])) first++
  else fail($0)
}
END { settle(); exit failed }
