extends SceneTree
## Plays the sample's client as ann or bob. A wave tells the other that a stage is over.

const Checks := preload("../checks.gd")

var _client: KenningClient
var _checks := Checks.new()
var _waves := 0
var _stages := 0


func _initialize() -> void:
	var nickname := OS.get_cmdline_user_args()[1]
	_client = (load("res://client.tscn") as PackedScene).instantiate()
	_client.autoconnect = false
	_client.urls = [OS.get_cmdline_user_args()[0]]
	_client.event_received.connect(_on_event_received)
	root.add_child(_checks)
	root.add_child(_client)
	await process_frame
	_client.token = nickname
	_client.open()
	await _play(nickname == "ann")
	print(nickname, " has played")
	quit()


func _play(is_ann: bool) -> void:
	var other := await _meet()
	var own := _client.get_controlled().node as Player
	var other_start := other.position
	_checks.equal(other.nickname, "bob" if is_ann else "ann")
	_checks.near(other_start, Vector2(2700, 1600) if is_ann else Vector2(2600, 1700), 1.0)
	_checks.near(Vector2.from_angle(other.rotation), Vector2.LEFT, 0.01)
	_checks.equal([own.get_node("Camera").enabled, other.get_node("Camera").enabled], [true, false])
	await _end_stage()

	await _run(own, "down" if is_ann else "right")
	print("%s waves at %.2v" % [own.nickname, own.position])
	await _end_stage()
	var way := Vector2.RIGHT if is_ann else Vector2.DOWN
	await _checks.until(func() -> bool: return (other.position - other_start).dot(way) > 140)
	await _checks.until(func() -> bool: return other.score > 0 and own.score > 0)
	_checks.near(Vector2.from_angle(other.rotation), way, 0.01)
	_checks.equal(other.velocity, Vector2.ZERO)
	await _end_stage()

	# Ann leaves while Bob watches. She comes back, and then he leaves.
	if is_ann:
		_client.close()
		await _client.session_ended
		await _checks.until_freed(own)
		_client.open()
	else:
		await _checks.until_freed(other)
	other = await _meet()
	await _end_stage()
	if is_ann:
		await _checks.until_freed(other)


func _run(own: Player, action: String) -> void:
	var start := own.position
	Input.action_press(action)
	await _checks.until(func() -> bool: return own.velocity != Vector2.ZERO)
	_checks.equal(_owned().fields.velocity, Vector2.ZERO)
	await _checks.until(func() -> bool: return own.position != start)
	await _checks.until(
		func() -> bool:
			return own.position.distance_to(start) > _owned().position.distance_to(start) + 1
	)
	await _checks.until(func() -> bool: return _owned().position.distance_to(start) > 150)
	Input.action_release(action)
	await _checks.until(func() -> bool: return _owned().fields.velocity == Vector2.ZERO)
	await _checks.until(func() -> bool: return own.position == _owned().position)


func _owned() -> Dictionary:
	return _client.get_owned()[0]


func _meet() -> Player:
	await _checks.until(func() -> bool: return _client.get_entities("Player").size() == 2)
	var players := _client.get_entities("Player")
	return players[1 if players[0].is_controlled() else 0].node


func _end_stage() -> void:
	_stages += 1
	_client.send("Wave", {})
	await _checks.until(func() -> bool: return _waves >= _stages)


func _on_event_received(_event: String, fields: Dictionary) -> void:
	var waver := _client.resolve(fields.player)
	if waver == null or not waver.is_controlled():
		_waves += 1
