extends KenningClient

@onready var _status: Label = $Hud/Status


func _ready() -> void:
	token = "Guest %d" % randi_range(1, 99)


func _on_input_due() -> void:
	send("Move", {direction = Input.get_vector("left", "right", "up", "down")})


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed("wave") and has_session():
		send("Wave", {})


func _on_event_received(event: String, fields: Dictionary) -> void:
	if event == "Waved" and resolve(fields.player):
		(resolve(fields.player).node as Player).wave()


func _on_welcomed(_resumed: bool) -> void:
	_status.text = "Move with the arrows or WASD. Space waves."


func _on_disconnected(cause: KenningDisconnection) -> void:
	_status.text = cause.message
