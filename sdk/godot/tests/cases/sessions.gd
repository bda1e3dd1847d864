extends "../case.gd"
## Admission, commands, events and endings.


func test_nobody_gets_in_until_admitted() -> void:
	add_unit()
	client = add_client()
	client.token = "secret"
	client.kind = "player"
	client.open()
	var greeting: KenningGreeting = await server.greeted
	equal([greeting.token, greeting.kind, greeting.address], ["secret", "player", "127.0.0.1"])
	equal(greeting.token_bytes, "secret".to_utf8_buffer())
	for _tick in 10:
		await server.ticking
	equal([client.has_session(), server.get_sessions().size()], [false, 0])
	var openings := record(server.session_opened)
	session = server.admit(greeting, "all")
	equal(await client.welcomed, false)
	await until_size(openings, 1)
	equal(openings, [[session]])
	equal(client.get_tick_hz(), 60)
	await until(func() -> bool: return client.get_link_quality().has("round_trip"))
	check(server.get_link_quality(session).has("loss") and client.get_render_tick() > 0)
	equal(server.get_counters().sessions, 1)


func test_a_rejection_and_a_kick_say_why() -> void:
	client = add_client()
	client.open()
	equal(server.reject(await server.greeted, 401, "log in"), OK)
	var cause: KenningDisconnection = await client.disconnected
	equal([cause.code, cause.explanation, cause.will_retry], [401, "log in", false])
	session = await admit(client)
	var closes := record(server.session_closed)
	server.kick(session, 403)
	cause = await client.disconnected
	await until_size(closes, 1)
	equal([cause.code, closes], [403, [[session, KenningServer.ENDING_CLOSED, cause.close_reason]]])


func test_a_client_that_leaves_the_tree_says_goodbye_and_frees_its_scenes() -> void:
	add_unit()
	await join()
	client.spawn_path = ^".."
	var shown: Node = (await held(1))[0].node
	equal(shown.get_parent(), self)
	var closes := record(server.session_closed)
	client.free()
	await until_freed(shown)
	await until_size(closes, 1)
	equal(closes, [[session, KenningServer.ENDING_LEFT, 0]])


func test_a_stalled_client_resumes() -> void:
	add_unit()
	await join()
	await held(1)
	var detachments := record(server.session_detached)
	var resumes := record(server.session_resumed)
	var welcomes := record(client.welcomed)
	server.set_stall_timeout(session, 0.1)
	add_unit()
	# The frame that this tick sends is not acknowledged before the next.
	await server.ticking
	while detachments.is_empty():
		add_unit().queue_free()
		server.emit_to_session(session, "Said", {})
		await server.ticking
		OS.delay_msec(150)
	server.set_stall_timeout(session, 60)
	await until_size(welcomes, 1)
	await held(2)
	equal([detachments[0], resumes[0], welcomes[0]], [[session], [session], [true]])


func test_a_shutdown_closes_each_session_and_the_port_can_be_used_again() -> void:
	var unit := add_unit()
	await join()
	var handle := server.entity_of(unit)
	var controlled := []
	server.control(session, unit)
	var save := func(closed: int, _ending: int, _reason: int) -> void:
		controlled.append([closed, server.get_position(unit)])
	server.session_closed.connect(save, CONNECT_ONE_SHOT)
	server.urls = server.get_local_urls()
	server.shut_down()
	equal([controlled, server.is_listening()], [[[session, Vector2.ZERO]], false])
	expect("the server has shut down")
	equal(server.set_mask(session, 1), ERR_UNCONFIGURED)

	equal(server.listen(), OK)
	check(server.entity_of(unit) != 0 and not server.is_alive(handle))
	var greetings := record(server.greeted)
	check((await client.disconnected).will_retry)
	await until_size(greetings, 1)
	check(server.admit(greetings[0][0], "all") != session)
	expect("is no session")
	equal(server.set_mask(session, 1), ERR_DOES_NOT_EXIST)


func test_each_command_is_settled_as_the_server_decides() -> void:
	var unit := add_unit()
	await join()
	var entity: KenningMirror = (await held(1))[0]
	var outcomes := record(client.command_settled)
	var first := client.send("Say", {text = "hi", to = entity.node})
	var command: KenningCommand = await server.command_received
	equal(
		[command.name, command.session, command.sequence, command.realm],
		["Say", session, first, "land"]
	)
	equal([command.fields.text, server.node_of(command.fields.to)], ["hi", unit])
	unit.health = 3
	await client.command_settled
	equal(entity.node.health, 3)
	expect("acknowledged")
	equal(server.refuse(command, 100), ERR_DOES_NOT_EXIST)

	client.send("Say", {text = "no", to = entity})
	equal(server.refuse(await server.command_received, 100), OK)
	client.send("Say", {text = "busy"})
	equal(server.refuse_as_busy(await server.command_received), OK)
	client.send("Say", {text = "later", to = entity.reference})
	command = await server.command_received
	equal(server.defer(command), OK)
	await settle()
	equal(outcomes.size(), 3)
	equal(server.confirm(command), OK)
	await until_size(outcomes, 4)
	client.send("Ban", {})
	await until_size(outcomes, 5)
	var applied := KenningClient.OUTCOME_APPLIED
	var refused := KenningClient.OUTCOME_REFUSED
	equal(
		outcomes,
		[[1, applied, 0], [2, refused, 100], [3, refused, 5], [4, applied, 0], [5, refused, 2]]
	)


func test_each_route_reaches_whom_it_names() -> void:
	var unit := add_unit()
	await join()
	var other := add_client()
	server.enter_realm(await admit(other), "sky")
	server.control(session, unit)
	server.set_mask(session, 2)
	server.set_keys(session, "sellers", [4])
	await until(func() -> bool: return other.get_realm().get("tag") == 7)
	await until(client.is_group_complete.bind("sellers", 4))
	var heard := [record(client.event_received), record(other.event_received)]
	server.emit_to_session(session, "Said", {text = "session"})
	server.emit_to_holders(unit, "Said", {text = "holders"})
	server.emit_to_controller(unit, "Said", {text = "controller"})
	server.emit_near(Vector2.ZERO, "Said", {text = "near"})
	server.emit_to_mask(2, "Said", {text = "mask"})
	server.emit_to_group("sellers", 4, "Said", {text = "group"})
	server.emit_to_realm("sky", "Said", {text = "realm"})
	server.emit_to_subtree("land", "Said", {text = "subtree"})
	server.emit_to_everyone("Said", {text = "all"})
	await until_size(heard[0], 8)
	await until_size(heard[1], 3)
	var text := func(event: Array) -> String: return event[1].text
	equal(" ".join(heard[0].map(text)), "session holders controller near mask group subtree all")
	equal(" ".join(heard[1].map(text)), "realm subtree all")


func test_every_transport_carries_a_view() -> void:
	server.urls = ["ws://:0", "tls://:0", "wss://:0", "https://:0"]
	add_unit()
	for index in 4:
		client = add_client()
		client.urls = [server.get_local_urls()[index]]
		await admit(client)
		await held(1)


func test_both_start_by_themselves() -> void:
	server.autostart = true
	await until(server.is_listening)
	client = KenningClient.new()
	add_child(client)
	client.urls = server.get_local_urls()
	client.token = "late"
	equal((await server.greeted).token, "late")
