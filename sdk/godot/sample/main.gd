extends Node
## Starts the server if this is a dedicated one, and otherwise a client.


func _ready() -> void:
	var is_server := OS.has_feature("dedicated_server") or "--server" in OS.get_cmdline_user_args()
	var scene: PackedScene = load("res://server.tscn" if is_server else "res://client.tscn")
	var game := scene.instantiate()
	add_child(game)
	print("Serving at " if is_server else "Joining ", game.urls[0])
