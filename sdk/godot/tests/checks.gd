extends Node
## Assertions. Each failure is an error of Godot's, which fails the run.

## Far longer than anything takes, so that only what will never happen runs out of it.
const PATIENCE_SECONDS = 60.0

var _last_wait := []


func _ready() -> void:
	var timer := Timer.new()
	timer.timeout.connect(_give_up)
	timer.process_mode = PROCESS_MODE_ALWAYS
	add_child(timer)
	timer.start(PATIENCE_SECONDS)


func check(is_so: bool) -> void:
	if not is_so:
		push_error("a check failed")


func equal(found: Variant, wanted: Variant) -> void:
	if typeof(found) != typeof(wanted) or found != wanted:
		push_error("found %s, and wanted %s" % [var_to_str(found), var_to_str(wanted)])


func near(found: Variant, wanted: Variant, within: float) -> void:
	var error: float = absf(found - wanted) if found is float else (found - wanted).length()
	if not error <= within:
		push_error("found %s, and wanted %s within %s" % [found, wanted, within])


## The next error or warning must have this text, and must come before the next test.
func expect(text: String) -> void:
	printerr("expect: ", text)


func until(condition: Callable) -> void:
	_last_wait = get_stack()
	while not condition.call():
		await get_tree().process_frame


func until_freed(node: Node) -> void:
	var id := node.get_instance_id()
	await until(func() -> bool: return not is_instance_id_valid(id))


func _give_up() -> void:
	push_error("gave up waiting, at or after %s" % [_last_wait])
	get_tree().quit(1)
