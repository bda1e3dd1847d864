extends "../case.gd"
## A node on the server, and its scene on a client.


func test_a_scene_is_spawned_set_moved_turned_and_freed() -> void:
	var unit := add_unit(Vector2(300, -200))
	unit.health = 9
	await join()
	var entity: KenningMirror = (await held(1))[0]
	var shown: Unit = entity.node
	equal([entity.archetype, shown.at_ready.health, shown.at_ready.entity], ["Unit", 9, entity])
	near(shown.at_ready.position, unit.position, 0.2)
	equal(shown.get_parent(), client)

	var changes := record(client.entity_changed)
	unit.health = 5
	await until_size(changes, 1)
	equal([changes, shown.health], [[[entity, PackedStringArray(["health"])]], 5])
	unit.position.x += 20
	unit.rotation = 1.0
	unit.glow = 0.5
	await until_at(shown, unit.position)
	await until(func() -> bool: return absf(shown.rotation - 1.0) < 0.001 and shown.glow == 0.5)
	near(entity.get_position(), unit.position, 0.2)
	near(entity.get_pose().get_rotation(), 1.0, 0.001)
	# The client's copy has a KenningEntity too, and is below the server's parent.
	equal(server.get_entities().size(), 1)

	unit.queue_free()
	equal(await client.entity_left, entity)
	equal([entity.node, entity.is_held(), entity.get_value("health")], [shown, false, 5])
	await until_freed(shown)
	equal([entity.node, server.get_entities().size()], [null, 0])
	expect("the Unit has left")
	equal(entity.get_position(), null)


func test_a_node_can_be_placed_after_it_is_added() -> void:
	await join()
	var unit := add_unit(Vector2(1e6, 0))
	unit.position = Vector2(50, 60)
	near((await held(1))[0].node.at_ready.position, unit.position, 0.2)


func test_a_released_scene_is_left_alone_and_a_freed_one_is_forgotten() -> void:
	var units := [add_unit(), add_unit()]
	await join()
	var entities := await held(2)
	var kept := entities[0].release_node()
	entities[1].node.free()
	for unit: Unit in units:
		unit.position.x = 30
		unit.health = 1
	await until(func() -> bool: return entities[1].get_value("health") == 1)
	units.map(func(unit: Unit) -> void: unit.free())
	await held(0)
	await settle()
	near(kept.position, Vector2.ZERO, 0.2)


func test_nested_nodes_are_attached_and_reparenting_keeps_the_entity() -> void:
	var ship := add_unit(Vector2(100, 0))
	var deck := Node2D.new()
	deck.position.x = 30
	ship.add_child(deck)
	var sailor := add_unit(Vector2(20, 0), deck)
	var handle := server.entity_of(sailor)
	equal(server.parent_of(sailor), server.entity_of(ship))
	near(server.get_offset(sailor), Vector2(50, 0), 0.01)
	await join()
	var entities := await held(2)
	var child := entities[1 if entities[1].get_parent() else 0]
	equal(child.get_parent().get_children(), [child])
	ship.rotation = PI / 2
	await until_at(child.node, Vector2(100, 50))
	await until(func() -> bool: return absf(child.node.rotation - PI / 2) < 0.001)

	sailor.reparent(self)
	await until(func() -> bool: return child.get_parent() == null)
	ship.free()
	equal([await held(1), server.entity_of(sailor)], [[child], handle])
	await until_at(child.node, Vector2(100, 50))
	near(server.get_value(sailor, "heading"), PI / 2, 0.001)


func test_a_passenger_stays_in_the_realm_where_it_steps_off() -> void:
	var ship := add_unit()
	var sailor := add_unit(Vector2(20, 0), ship)
	server.move_to_realm(ship, "front", Vector2(100, 100))
	await join()
	sailor.reparent(self)
	await settle()
	equal([server.parent_of(sailor), server.entities_in("front").size()], [0, 2])


func test_a_teleport_and_a_static_move_are_drawn_with_nothing_between() -> void:
	var unit := add_unit()
	var chest: Node2D = marked(Node2D.new(), "Chest")
	add_child(chest)
	await join()
	var entities := await held(2)
	await settle()
	equal(server.teleport(unit, Vector2(10, 0)), OK)
	chest.position.x = 10
	var xs := [0.0]
	while xs.min() < 9.8:
		await get_tree().process_frame
		xs = entities.map(func(entity: KenningMirror) -> float: return entity.get_position().x)
		check(xs.all(func(x: float) -> bool: return absf(x - 5) > 4.8))


func test_a_property_that_is_a_node_follows_its_target() -> void:
	var hunter := add_unit()
	var prey := add_unit(Vector2(100, 0))
	hunter.target = prey
	prey.tags = 1
	await join()
	var shown: Unit = (await held(1))[0].node
	equal(shown.target, null)
	server.set_mask(session, 1)
	await until(func() -> bool: return shown.target != null)
	near(shown.target.position, prey.position, 0.2)
	prey.free()
	await held(1)
	await settle()
	equal([typeof(shown.target), server.get_value(hunter, "target")], [TYPE_NIL, 0])


func test_moving_to_a_realm_replaces_every_scene() -> void:
	var hero := add_unit()
	add_unit()
	await join()
	server.control(session, hero)
	var old := (await held(2)).map(func(entity: KenningMirror) -> Node: return entity.node)
	var completions := record(client.view_completed)
	equal(server.add_realm("inn", "min = [0, 0]\nmax = [4, 2]\ncell = 8\ntag = 3"), OK)
	equal(server.move_to_realm(hero, "inn", Vector2(100, 50)), OK)
	equal([hero.position, hero.get_node("KenningEntity").realm], [Vector2(100, 50), "inn"])
	await client.realm_changed
	equal([client.get_realm().tag, client.get_realm().bounds], [3, Rect2(0, 0, 400, 200)])
	await until_freed(old[0])
	await until_size(completions, 1)
	await until_at((await held(1))[0].node, hero.position)
	equal([server.realm_of(session), server.sessions_in("inn")[0]], ["inn", session])
	equal(server.entities_in("inn"), PackedInt64Array([server.entity_of(hero)]))
	check("inn" in server.get_realms() and "inn" in server.realms_to_step())

	hero.get_node("KenningEntity").realm = "land"
	await held(2)
	server.control(session, null)
	server.enter_realm(session, "inn")
	await held(0)
	equal(server.remove_realm("inn"), OK)
	equal(await server.realm_closed, session)


func test_in_3d_a_flat_realm_is_the_ground() -> void:
	server.axes = KenningServer.AXES_Z_UP
	var unit: Node3D = marked(Node3D.new(), "Unit")
	unit.rotation.y = 2.0
	add_child(unit)
	server.teleport(unit, Vector3(3, 9, -4))
	equal(unit.position, Vector3(3, 9, -4))
	server.spawn_child("Drone", unit, Vector3(1, 0, 0), {})
	var scene := Node3D.new()
	scene.position.y = 0.5
	client = add_client()
	client.scenes[&"Unit"] = pack(scene)
	session = await admit(client)
	await held(2)
	var shown: Node3D = client.get_entities("Unit")[0].node
	near(shown.position, Vector3(3, 0.5, -4), 0.01)
	near(shown.basis.x, unit.basis.x, 0.001)
	var carried: Vector3 = client.get_entities("Drone")[0].get_position()
	near(carried, Vector3(3, 0, -4) + unit.basis.x, 0.01)

	# The realm's y is the scene's -z, which a 2D client shows.
	var watcher := add_client()
	watcher.axes = KenningClient.AXES_2D
	await admit(watcher)
	await until(watcher.is_view_complete)
	await until(func() -> bool: return not watcher.get_entities("Unit").is_empty())
	near(watcher.get_entities("Unit")[0].get_position(), Vector2(300, 400), 0.2)


func test_in_3d_with_z_up_a_volume_keeps_every_rotation() -> void:
	await _fly(KenningServer.AXES_Z_UP)


func test_in_3d_with_the_same_axes_a_volume_keeps_every_rotation() -> void:
	await _fly(KenningServer.AXES_SAME)


func _fly(axes: int) -> void:
	server.axes = axes
	var drones: Array[Node3D] = [marked(Node3D.new(), "Drone"), marked(Node3D.new(), "Drone")]
	drones[0].get_node("KenningEntity").realm = "sky"
	drones[0].transform = Transform3D(Basis.from_euler(Vector3(0.3, 1.1, -2.0)), Vector3(1, 2, 3))
	drones[1].transform = Transform3D(Basis.from_euler(Vector3(1.0, 0.2, 0.4)), Vector3(0, 4, -1))
	drones[0].add_child(drones[1])
	add_child(drones[0])
	client = add_client()
	client.scenes[&"Drone"] = pack(Node3D.new())
	session = await admit(client)
	server.enter_realm(session, "sky")
	for entity in await held(2):
		var original := drones[1 if entity.get_parent() else 0].global_transform
		for point: Vector3 in [Vector3.ZERO, Vector3.UP, Vector3.RIGHT]:
			near(entity.node.transform * point, original * point, 0.01)
			near(entity.get_pose() * point, original * point, 0.01)
	equal(client.get_realm().kind, "air")


func test_both_go_on_while_the_tree_is_paused() -> void:
	await join()
	get_tree().paused = true
	add_unit()
	await held(1)
	get_tree().paused = false
