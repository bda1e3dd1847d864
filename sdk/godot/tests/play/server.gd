extends SceneTree
## The sample's server, on a free port and a slow link. It ends when its players have gone.

const VISITS = 3

var _server: KenningServer
var _visits := 0


func _initialize() -> void:
	_server = (load("res://server.tscn") as PackedScene).instantiate()
	_server.urls = ["ws://:0"]
	_server.emulated_lag_ms = 150
	_server.get_node("Coins").count = 0
	_server.session_opened.connect(_on_session_opened)
	_server.command_received.connect(_on_command_received)
	root.add_child(_server)
	while not _server.is_listening():
		await process_frame
	print("listening on ", _server.get_local_urls()[0])
	while _visits < VISITS or not _server.get_sessions().is_empty():
		await process_frame
	quit()


## Ann will run down and Bob to the right, each over a coin, and soon into the edge of the field.
func _on_session_opened(session: int) -> void:
	_visits += 1
	var player := _server.node_of(_server.controlled(session)) as Player
	var is_ann := player.nickname == "ann"
	_server.teleport(player, Vector2(2600, 1700) if is_ann else Vector2(2700, 1600))
	player.rotation = PI
	_server.get_node("Coins").drop(player.position + (Vector2(0, 90) if is_ann else Vector2(90, 0)))


func _on_command_received(command: KenningCommand) -> void:
	var player := _server.node_of(_server.controlled(command.session)) as Player
	print("%s waves at %.2v" % [player.nickname, player.position])
