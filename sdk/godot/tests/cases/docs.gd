extends "../checks.gd"
## The README's programs, and the reference's lists.


func test_each_block_is_quoted_from_the_sample_or_compiles() -> void:
	var blocks := FileAccess.get_file_as_string("res://addons/kenning/README.md").split(
		"```gdscript\n"
	)
	check(blocks.size() > 1)
	for block in blocks.slice(1):
		var code := block.get_slice("```", 0)
		if code.begins_with("# "):
			var quoted := FileAccess.get_file_as_string(
				"res://" + code.get_slice("\n", 0).substr(2)
			)
			for line in code.split("\n", false).slice(1):
				equal([line, line in quoted.split("\n")], [line, true])
		else:
			var script := GDScript.new()
			script.source_code = code
			equal(script.reload(), OK)


func test_the_reference_names_every_signal_and_method() -> void:
	var reference := FileAccess.get_file_as_string("res://addons/kenning/REFERENCE.md")
	for type: String in ["KenningClient", "KenningServer", "KenningEntity", "KenningMirror"]:
		var members := (
			ClassDB.class_get_signal_list(type, true) + ClassDB.class_get_method_list(type, true)
		)
		for member: Dictionary in members:
			var names := [member.name, member.name.trim_prefix("get_").trim_prefix("set_")]
			var is_named := names.any(func(it: String) -> bool: return "`%s`" % it in reference)
			equal([member.name, is_named], [member.name, true])
