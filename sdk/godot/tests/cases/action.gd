extends "../case.gd"
## Inputs, prediction and rewinding.

## How many more inputs walk east.
var _steps := 0


func test_a_prediction_runs_ahead_and_is_corrected() -> void:
	var hero := add_unit()
	hero.fuel = 100
	var hat := add_unit(Vector2(0, -30), hero)
	var shown := await _control(hero, 2)
	var shown_hat: Node2D = KenningMirror.of(shown).get_children()[0].node
	var steps := record(shown.stepped)
	_steps = 5
	await until(func() -> bool: return _steps < 5)
	equal([shown.fuel, hero.fuel], [95 + _steps, 100])
	while shown.position.x < 49.99:
		near(shown_hat.position, shown.position + hat.position, 0.2)
		await get_tree().process_frame
	await until(func() -> bool: return client.get_owned()[0].fields.fuel == 95)
	equal([hero.position, shown.fuel, client.get_corrections()], [Vector2(50, 0), 95, 0])
	var firsts := steps.filter(
		func(step: Array) -> bool: return not step[0].is_replay and step[0].fields.east
	)
	check(firsts.size() == 5 and steps.any(func(step: Array) -> bool: return step[0].is_replay))

	hero.position.y = 40
	hero.rotation = 1.0
	hero.fuel = 7
	await until_at(shown, Vector2(50, 40), 0.01)
	await until(func() -> bool: return absf(shown.rotation - 1.0) < 0.001)
	equal([shown.fuel, client.get_corrections()], [7, 1])
	server.control(session, null)
	await until(func() -> bool: return shown.fuel == 0)


func test_a_passenger_predicts_its_offset() -> void:
	var ship := add_unit(Vector2(200, 0))
	ship.rotation = PI / 2
	var sailor := add_unit(Vector2(10, 0), ship)
	var shown := await _control(sailor, 2)
	_steps = 3
	await until(func() -> bool: return sailor.fuel == -3)
	await until_at(shown, Vector2(200, 40))
	await settle()
	equal(client.get_corrections(), 0)
	near(shown.rotation, PI / 2, 0.001)


func test_a_late_input_is_stepped_only_so_often() -> void:
	var hero := add_unit()
	await _control(hero, 1)
	var input: KenningInput = await server.input_received
	equal([input.name, input.session, input.fields], ["Walk", session, {"east": 0}])
	var steps := record(hero.stepped)
	client.input_due.disconnect(_send_input)
	while (await server.input_received).repeats < 10:
		pass
	equal(steps.map(func(step: Array) -> int: return step[0].repeats).max(), server.max_repeats)


func test_an_input_that_the_role_may_not_send_is_refused() -> void:
	await join()
	client.input_due.connect(client.send.bind("Fly", {}))
	equal(await client.input_refused, 2)


func test_rewinding_finds_where_a_target_was() -> void:
	var target := add_unit(Vector2(300, 0))
	target.glow = 1.0
	await join()
	await held(1)
	await server.ticking
	var then: float = server.get_counters().last_tick
	target.position.y = 60
	target.glow = 0.0
	await server.ticking
	near(server.get_position(target), Vector2(300, 60), 0.01)
	near(server.rewind_position(session, then, target), Vector2(300, 0), 0.01)
	equal(server.rewind_value(session, then, target, "glow"), 1.0)
	var hits := server.rewind_along_ray(session, then, Vector2.ZERO, Vector2.RIGHT, 400, 20)
	equal([hits.size(), hits[0].node, hits[0].entity], [1, target, server.entity_of(target)])
	near(hits[0].distance, 280.0, 0.01)
	equal(server.rewind_near(session, then, Vector2(300, 10), 20).size(), 1)
	equal(server.rewind_near(session, then + 1, Vector2(300, 10), 20).size(), 0)


func _control(unit: Unit, count: int) -> Unit:
	server.emulated_lag_ms = 100
	await join()
	server.control(session, unit)
	await held(count)
	await until(func() -> bool: return client.get_controlled() != null)
	client.input_due.connect(_send_input)
	await settle()
	return client.get_controlled().node


func _send_input() -> void:
	client.send("Walk", {east = signi(_steps)})
	_steps = maxi(_steps - 1, 0)
