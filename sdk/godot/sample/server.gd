extends KenningServer

var players: Dictionary[int, Player] = {}


func _on_greeted(greeting: KenningGreeting) -> void:
	# A real game checks greeting.token first.
	var session := admit(greeting, "player")
	var player: Player = preload("res://player.tscn").instantiate()
	player.nickname = greeting.token.left(16)
	player.position = Vector2(randf_range(1400, 1600), randf_range(900, 1100))
	add_child(player)
	control(session, player)
	players[session] = player


func _on_session_closed(session: int, _ending: int, _close_reason: int) -> void:
	players[session].queue_free()
	players.erase(session)


func _on_command_received(command: KenningCommand) -> void:
	if command.name == "Wave":
		var player := players[command.session]
		emit_to_holders(player, "Waved", {player = player})
