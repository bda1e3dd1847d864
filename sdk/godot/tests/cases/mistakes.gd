extends "../case.gd"
## Each gives one error that names its cause, and a code.

const Mistaken := preload("../nodes/mistaken.gd")


func test_a_server_that_cannot_start() -> void:
	for mistake: Array in [
		["world_file", "", "set `world_file`", ERR_UNCONFIGURED],
		["world_file", "res://none.toml", "cannot read res://none.toml", ERR_FILE_CANT_OPEN],
		["world_file", "res://main.gd", "res://main.gd:1: ", ERR_PARSE_ERROR],
		["pixels_per_metre", 0.0, "must be above 0", ERR_INVALID_PARAMETER],
		["axes", 9, "`axes` must be", ERR_INVALID_PARAMETER],
		["urls", ["udp://:1"], "start it with one of", ERR_INVALID_PARAMETER],
		["urls", [], "nothing to listen on", ERR_INVALID_PARAMETER],
		["emulated_loss", 2.0, "loss must be", ERR_INVALID_PARAMETER],
		["key_file", "res://none.pem", "cannot read res://none.pem", ERR_FILE_CANT_OPEN],
	]:
		var good: Variant = server.get(mistake[0])
		server.set(mistake[0], mistake[1])
		expect(mistake[2])
		equal(server.listen(), mistake[3])
		server.set(mistake[0], good)
	equal(server.listen(), OK)
	expect("listening already")
	equal(server.listen(), ERR_ALREADY_IN_USE)
	var second := KenningServer.new()
	second.world_file = server.world_file
	second.urls = server.get_local_urls()
	expect("cannot listen on 127.0.0.1")
	equal(second.listen(), ERR_CANT_CREATE)
	second.free()


func test_values_that_do_not_fit() -> void:
	var chest := server.spawn("Chest", Vector2.ZERO, {})
	var endless := []
	endless.append(endless)
	for mistake: Array in [
		[{gold = -1}, "gold"],
		[{gold = "much"}, "gold"],
		[{weight = NAN}, "weight"],
		[{mood = "sad"}, "sad"],
		[{mood = -1}, "out of range for an enum"],
		[{aim = Vector3.ONE}, "aim"],
		[{aim = self}, "cannot take OBJECT"],
		[{slots = endless}, "cannot take ARRAY"],
		[{marks = [1]}, "marks"],
		[{aura = {}}, "a ball needs"],
		[{is_open = null}, "cannot take NIL"],
	]:
		expect(mistake[1])
		equal(server.set_values(chest, mistake[0]), ERR_INVALID_PARAMETER)
	endless.clear()
	expect('Chest: "hand": no field is named "iten"')
	equal(server.set_values(chest, {gold = 1, hand = {iten = 1}}), ERR_DOES_NOT_EXIST)
	equal(server.get_value(chest, "gold"), 0)
	expect('no archetype is named "Chets"')
	equal(server.spawn("Chets", Vector2.ZERO, {}), 0)
	expect("`axes` is 2D")
	equal(server.spawn("Chest", Vector3.ZERO, {}), 0)
	expect("is outside realm")
	equal(server.spawn("Chest", Vector2(1e6, 0), {}), 0)
	expect('no open realm is named "sea"')
	equal(server.spawn("Chest", Vector2.ZERO, {}, "sea"), 0)
	expect("Sayd")
	equal(server.emit_to_everyone("Sayd", {}), ERR_DOES_NOT_EXIST)
	expect("inn:1: ")
	equal(server.add_realm("inn", "min = "), ERR_PARSE_ERROR)


func test_handles_that_name_nothing() -> void:
	var gone := server.spawn("Unit", Vector2.ZERO, {})
	server.despawn(gone)
	var successor := server.spawn("Unit", Vector2.ZERO, {})
	for handle: int in [gone, 0, -1, 1 << 62]:
		expect("is no entity")
		equal(server.despawn(handle), ERR_DOES_NOT_EXIST)
		expect("is no session")
		equal(server.control(handle, successor), ERR_DOES_NOT_EXIST)
	expect("is not replicated")
	equal(server.entity_of(self), 0)
	expect("a handle or a node")
	equal(server.despawn("wolf"), ERR_INVALID_PARAMETER)
	var unit := add_unit()
	expect("free the node")
	equal(server.despawn(unit), ERR_INVALID_PARAMETER)
	expect('"health" follows the node')
	equal(server.set_values(unit, {health = 1}), ERR_INVALID_PARAMETER)
	var freed: Variant = unit
	unit.free()
	expect("a freed node")
	equal(server.despawn(freed), ERR_INVALID_PARAMETER)
	equal(
		[gone, freed, self, null, successor].map(server.is_alive),
		[false, false, false, false, true]
	)
	expect("the greeting is null")
	equal(server.admit(null), 0)


func test_a_greeting_is_decided_once() -> void:
	add_client().open()
	var greeting: KenningGreeting = await server.greeted
	expect('no profile is named "al"')
	equal(server.admit(greeting, "al"), 0)
	expect("100")
	equal(server.reject(greeting, 5), ERR_INVALID_PARAMETER)
	session = server.admit(greeting)
	expect("already decided")
	equal(server.reject(greeting, 100), ERR_DOES_NOT_EXIST)
	expect("out of range for a mask")
	equal(server.set_mask(session, -1), ERR_INVALID_PARAMETER)
	server.shut_down()
	server.listen()
	expect("another world's")
	equal(server.admit(greeting), 0)


func test_a_client_that_cannot_send() -> void:
	client = add_client()
	expect("there is no session")
	equal(client.send("Say", {text = "hi"}), 0)
	expect("there is no session")
	equal(client.set_footprint([]), ERR_UNCONFIGURED)
	client.urls = ["gopher://127.0.0.1"]
	expect("cannot connect to")
	equal(client.open(), ERR_INVALID_PARAMETER)
	await join()
	for mistake: Array in [
		["Sya", {}, 'no command "Sya"'],
		["Say", {}, "needs a value"],
		["Say", {txet = ""}, 'no field is named "txet"'],
		["Say", {text = "far too long"}, '"text"'],
		["Say", {text = "", to = self}, "a reference is"],
	]:
		expect(mistake[2])
		equal(client.send(mistake[0], mistake[1]), 0)
	expect("buyers")
	equal(client.subscribe("buyers", 1), 0)


func test_a_node_that_is_wrong_is_reported_once_and_the_rest_goes_on() -> void:
	await join()
	var unit := add_unit()
	var shown: Unit = (await held(1))[0].node
	expect("is outside realm")
	expect('"health"')
	unit.position.x = 1e6
	unit.health = 256
	unit.glow = 1.0
	await until(func() -> bool: return shown.glow == 1.0)
	await settle()
	unit.position.x = 10
	await until_at(shown, unit.position)
	for mistake: Array in [
		[Node2D.new(), "Wolf", 'no archetype is named "Wolf"'],
		[Node3D.new(), "Unit", "it is a Node3D, and `axes` is 2D"],
		[Node.new(), "Unit", "must be a Node2D or a Node3D"],
		[Mistaken.new(), "Unit", 'property "health" is STRING'],
	]:
		expect(mistake[2])
		add_child(marked(mistake[0], mistake[1]))
		await settle()


func test_a_scene_that_is_wrong_is_reported_once() -> void:
	add_unit()
	add_unit()
	client = add_client()
	client.scenes[&"Unit"] = pack(Node3D.new())
	client.scenes[&"Wolf"] = pack(Node2D.new())
	expect("`scenes` has Wolf")
	expect("the scene for Unit: it is a Node3D")
	session = await admit(client)
	await held(2)
	client.scenes[&"Chest"] = pack(Node2D.new())
	client.spawn_path = ^"Nowhere"
	expect("`spawn_path` names no node")
	server.spawn("Chest", Vector2.ZERO, {})
	await held(3)
