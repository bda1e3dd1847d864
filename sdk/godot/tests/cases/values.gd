extends "../case.gd"
## Fields as variants, and as properties.

const Chest := preload("../nodes/chest.gd")


func test_every_type_arrives_as_it_was_written() -> void:
	var fields := {
		name = "Ærø 箱",
		is_open = true,
		gold = 1 << 62,
		debt = -(1 << 62),
		weight = 0.1,
		aim = Vector2(1, -2),
		lean = Vector3(1, 2, 3),
		spin = Quaternion(0.5, 0.5, -0.5, 0.5),
		mood = "angry",
		lock = "iron",
		seal = PackedByteArray([0, 255]),
		slots = [3, 1],
		marks = [0.5, 2.0],
		prices = {"axe": 7},
		hand = {"count": 2, "item": 9},
		area = Rect2(1, 2, 3, 4),
		room = AABB(Vector3(1, 2, 3), Vector3(4, 5, 6)),
		aura = {"center": Vector2(1, 2), "radius": 3.0},
	}
	var chest := server.spawn("Chest", Vector2.ZERO, fields)
	await join()
	var entity: KenningMirror = (await held(1))[0]
	equal([entity.node, server.archetype_of(chest)], [null, "Chest"])
	for field: String in fields:
		equal(entity.get_value(field), fields[field])
		equal(server.get_value(chest, field), fields[field])
	var others := {
		hand = null, mood = 0, slots = PackedInt32Array([8]), aim = Vector2i(4, 5), weight = 2
	}
	equal(server.set_values(chest, others), OK)
	await client.entity_changed
	equal(others.keys().map(entity.get_value), [null, "calm", [8], Vector2(4, 5), 2.0])


func test_typed_properties_are_read_and_set() -> void:
	var chest: Chest = marked(Chest.new(), "Chest")
	var values := {
		is_open = true,
		gold = 12,
		mood = &"angry",
		lock = 1,
		marks = PackedFloat32Array([1, 2]),
		hand = {"count": 1, "item": 4},
	}
	for property: String in values:
		chest.set(property, values[property])
	chest.slots = [1, 2]
	chest.prices = {"axe": 3}
	add_child(chest)
	server.set_values(chest, {name = "oak"})
	client = add_client()
	client.scenes[&"Chest"] = pack(Chest.new())
	session = await admit(client)
	var entity: KenningMirror = (await held(1))[0]
	var shown: Chest = entity.node
	for property: String in values.keys() + ["slots", "prices"]:
		equal(shown.get(property), chest.get(property))
	check(entity.get_value("name") == "oak" and shown.name != "oak")

	chest.slots.append(3)
	chest.hand = null
	await client.entity_changed
	equal([shown.slots, shown.hand], [[1, 2, 3], null])


func test_team_and_owner_fields_come_and_go() -> void:
	var unit := add_unit()
	unit.side = 1
	unit.ammo = 30
	unit.fuel = 70
	client = add_client()
	client.predict = false
	session = await admit(client)
	var entity: KenningMirror = (await held(1))[0]
	equal(
		[entity.get_value("ammo"), entity.get_value("fuel"), client.get_owned()], [null, null, []]
	)
	server.set_mask(session, 1)
	await until(func() -> bool: return entity.node.ammo == 30)
	server.control(session, unit)
	await client.owned_changed
	equal([entity.is_controlled(), entity.node.fuel, client.get_controlled()], [true, 70, entity])
	equal(client.get_owned()[0].fields, {"fuel": 70})
	unit.fuel = 69
	equal(await client.entity_changed, [entity, PackedStringArray(["fuel"])])
	server.set_mask(session, 0)
	server.control_all(session, [])
	await client.owned_changed
	await settle()
	equal([entity.is_controlled(), entity.node.fuel, entity.node.ammo], [false, 0, 0])
