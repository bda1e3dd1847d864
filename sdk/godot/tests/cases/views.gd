extends "../case.gd"
## Steering what a session sees.


func test_a_sphere_is_steered_in_the_scenes_units() -> void:
	var far := add_unit(Vector2(2000, 0))
	add_unit()
	await join("near")
	server.place(session, Vector2.ZERO)
	await held(1)
	for steer: Array in [
		[server.set_radius, 2500.0, 500.0],
		[server.set_pins, [far], []],
		[server.set_viewpoints, [far], []],
		[server.set_viewpoints, [Vector2(1900, 0)], []],
	]:
		equal(steer[0].call(session, steer[1]), OK)
		await held(2)
		equal(steer[0].call(session, steer[2]), OK)
		await held(1)
	server.set_wide_radius(far, 2100)
	await held(2)
	var reason := server.why(session, far)
	server.set_hidden(session, [far])
	await held(1)
	check("hidden" in server.why(session, far) and "hidden" not in reason)
	server.set_hidden(session, [])
	server.follow(session, far)
	await until(
		func() -> bool: return client.get_entities().size() == 1 and _is_at(0, far.position)
	)
	await until(func() -> bool: return not client.get_aggregate().is_empty())
	server.clear_profile(session)
	await held(0)
	server.withhold_view(session, true)
	server.set_profile(session, "near")
	equal(server.set_byte_budget(session, 100_000), OK)
	await held(1)
	check(not client.is_view_complete())
	server.withhold_view(session, false)
	await client.view_completed


func test_an_aggregate_counts_by_tile() -> void:
	add_unit(Vector2(-9000, -9000))
	add_unit(Vector2(-9500, -7000))
	await join("near")
	server.place(session, Vector2.ZERO)
	while client.get_aggregate().is_empty():
		await client.aggregate_changed
	equal(
		client.get_aggregate(),
		[{"archetype": "Unit", "count": 2, "position": Vector2(-8000, -8000)}]
	)


func test_a_footprint_chooses_what_is_held() -> void:
	add_unit()
	add_unit(Vector2(5000, 5000))
	await join("camera")
	await until(func() -> bool: return not client.get_realm().is_empty())
	var corners := PackedVector2Array(
		[Vector2(4000, 4000), Vector2(7000, 4000), Vector2(4000, 7000)]
	)
	equal(client.set_footprint(corners), OK)
	await held(1)
	check(_is_at(0, Vector2(5000, 5000)))
	client.set_footprint([Vector2.ZERO, Vector2.ZERO, Vector2.ZERO])
	equal(await client.footprint_refused, 6)


func test_a_group_is_asked_for_and_comes_whole() -> void:
	server.spawn("Listing", null, {seller = 4})
	await join()
	var changes := record(client.group_changed)
	var sequence := client.subscribe("sellers", 4)
	var request: KenningGroupRequest = await server.group_requested
	equal(
		[request.session, request.group_set, request.key, request.allow()],
		[session, "sellers", 4, OK]
	)
	equal(await client.request_settled, [sequence, KenningClient.OUTCOME_APPLIED, 0])
	equal(client.get_entities("Listing")[0].get_value("seller"), 4)
	expect("answered already")
	equal(request.deny(), ERR_DOES_NOT_EXIST)
	server.withhold_group(session, "sellers", 4, true)
	await until_size(changes, 2)
	client.unsubscribe("sellers", 4)
	await held(0)
	await until_size(changes, 3)
	var kinds := [
		KenningClient.GROUP_COMPLETE, KenningClient.GROUP_WITHDRAWN, KenningClient.GROUP_RELEASED
	]
	equal(changes, kinds.map(func(kind: int) -> Array: return ["sellers", 4, kind]))

	await settle()
	sequence = client.subscribe("sellers", 5)
	(await server.group_requested).deny(150)
	equal(await client.request_settled, [sequence, KenningClient.OUTCOME_REFUSED, 150])
	# Nothing answers this one.
	sequence = client.subscribe("sellers", 6)
	equal(await client.request_settled, [sequence, KenningClient.OUTCOME_REFUSED, 1])


func test_fog_is_lit_up_to_a_wall() -> void:
	server.spawn("Unit", Vector2(250, 450), {side = 1}, "front")
	equal(server.set_walls(Vector2(390, 790), Vector2(310, 0), true, "front"), OK)
	await join()
	server.set_mask(session, 1)
	server.enter_realm(session, "front")
	while 255 not in client.get_fog().get("lit", []):
		await client.fog_changed
	var fog := client.get_fog()
	equal([fog.tile_side, fog.size], [100.0, Vector2i(16, 8)])
	equal(fog.lit.slice(4 * 16, 4 * 16 + 6), PackedByteArray([255, 255, 255, 255, 0, 0]))


func test_entities_with_no_node_are_moved_and_attached_by_calls() -> void:
	var ship := server.spawn("Unit", Vector2(100, 0), {heading = PI / 2})
	var crate := server.spawn("Unit", Vector2(100, 40), {})
	equal(server.attach_in_place(crate, ship), OK)
	near(server.get_offset(crate), Vector2(40, 0), 0.01)
	equal(server.attach(crate, ship, Vector2(10, 0)), OK)
	equal(server.set_position(ship, Vector2(110, 0)), OK)
	near(server.get_pose(crate).origin, Vector2(110, 10), 0.01)
	equal(server.children_of(ship), PackedInt64Array([crate]))
	equal([server.detach(crate), server.parent_of(crate), server.despawn(ship)], [OK, 0, OK])
	equal(server.set_velocity(crate, Vector2(0, 20)), OK)
	await join()
	var entity: KenningMirror = (await held(1))[0]
	await until(func() -> bool: return entity.node.position.y > 15)
	near(entity.get_velocity(), Vector2(0, 20), 1.0)
	equal(server.teleport(crate, Vector2(-500, 0)), OK)
	await until_at(entity.node, Vector2(-500, 0))


func _is_at(index: int, point: Vector2) -> bool:
	return client.get_entities()[index].get_position().distance_to(point) < 1
