extends "../case.gd"
## Scripts that call back, close or free while Kenning is calling them.


func test_a_handler_closes_and_opens_the_client() -> void:
	add_unit()
	add_unit()
	client = add_client()
	var leaves := record(client.entity_left)
	var reopen := func(_entity: KenningMirror) -> void:
		client.send("Say", {text = "bye"})
		client.open()
	client.entity_entered.connect(reopen, CONNECT_ONE_SHOT)
	var commands := record(server.command_received)
	await admit(client)
	server.enter_realm(server.admit(await server.greeted, "all"), "land")
	await held(2)
	await until_size(commands, 1)
	equal([leaves.size(), client.get_child_count()], [2, 2])


func test_a_handler_takes_the_client_out_of_the_tree() -> void:
	for signal_name: String in [
		"welcomed", "realm_changed", "entity_entered", "view_completed", "input_due"
	]:
		var units := [add_unit(), add_unit()]
		var doomed := add_client()
		var remove := func(_argument: Variant = null) -> void:
			remove_child(doomed)
			doomed.queue_free()
		doomed.connect(signal_name, remove)
		doomed.open()
		server.enter_realm(server.admit(await server.greeted, "all"), "land")
		await until_freed(doomed)
		await until(func() -> bool: return server.get_sessions().is_empty())
		units.map(func(unit: Unit) -> void: unit.free())


func test_a_handler_frees_the_scene_that_has_just_entered() -> void:
	add_unit()
	add_unit()
	client = add_client()
	client.entity_entered.connect(func(entity: KenningMirror) -> void: entity.node.free())
	session = await admit(client)
	await held(2)
	await settle()
	equal(client.get_child_count(), 0)


func test_a_step_on_the_client_sends_and_then_frees_the_client() -> void:
	await join()
	client.spawn_path = ^".."
	server.control(session, add_unit())
	await until(func() -> bool: return client.get_controlled() != null)
	var shown: Unit = client.get_controlled().node
	var leave := func(_input: KenningInput) -> void:
		client.send("Say", {text = "bye"})
		client.free()
	shown.stepped.connect(leave)
	client.send("Walk", {east = 1})
	client.send("Walk", {east = 1})
	equal((await server.command_received).fields.text, "bye")
	await until(func() -> bool: return server.get_sessions().is_empty())
	check(not is_instance_valid(shown))


func test_a_step_on_the_server_frees_the_server() -> void:
	var hero := add_unit()
	await join()
	server.control(session, hero)
	await held(1)
	var closes := record(server.session_closed)
	hero.stepped.connect(func(_input: KenningInput) -> void: server.free())
	client.input_due.connect(client.send.bind("Walk", {east = 0}))
	check("shutting down" in (await client.disconnected).message)
	equal(closes.size(), 1)


func test_a_handler_shuts_the_server_down_and_starts_it_again() -> void:
	var unit := add_unit()
	await join()
	var old := server.entity_of(unit)
	await server.ticking
	var meddle := func(_session: int, _ending: int, _reason: int) -> void:
		server.shut_down()
		equal(server.listen(), ERR_BUSY)
	server.session_closed.connect(meddle)
	expect("still shutting down")
	server.shut_down()
	equal(server.listen(), OK)
	await server.ticking
	await server.ticking
	equal([server.get_counters().last_tick, server.get_entities().size()], [1, 1])
	check(server.entity_of(unit) != old)
