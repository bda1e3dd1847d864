extends SceneTree
## Runs each `test_` method of each script in `cases`, or those whose names contain an argument.

const FOLDER = "res://tests/cases/"


func _initialize() -> void:
	await process_frame
	var filter := "".join(OS.get_cmdline_user_args())
	var count := 0
	for file in DirAccess.get_files_at(FOLDER):
		if file.ends_with(".gd"):
			var script: GDScript = load(FOLDER + file)
			for method in script.get_script_method_list():
				var title: String = file + " " + method.name
				if method.name.begins_with("test_") and (filter.is_empty() or filter in title):
					printerr("test: ", title)
					await _run(script, method.name)
					count += 1
	print("ran %d tests" % count)
	quit(0 if count > 0 else 1)


func _run(script: GDScript, method: String) -> void:
	var case: Node = script.new()
	root.add_child(case)
	await case.call(method)
	await process_frame
	case.free()
