extends "checks.gd"
## A server and its clients in one tree, joined over loopback.

const Unit := preload("nodes/unit.gd")

var server := KenningServer.new()
## The first client, and its session.
var client: KenningClient
var session: int


func _init() -> void:
	server.world_file = "res://tests/world.toml"
	server.urls = ["tcp://:0"]
	server.autostart = false
	add_child(server)


## A node that a server replicates.
func marked(node: Node, archetype: String) -> Node:
	var marker := KenningEntity.new()
	marker.archetype = archetype
	marker.name = "KenningEntity"
	node.add_child(marker)
	marker.owner = node
	return node


func add_unit(at := Vector2.ZERO, parent: Node = self) -> Unit:
	var unit: Unit = marked(Unit.new(), "Unit")
	unit.position = at
	parent.add_child(unit)
	return unit


func pack(node: Node) -> PackedScene:
	var scene := PackedScene.new()
	scene.pack(node)
	node.free()
	return scene


## One that has yet to open.
func add_client() -> KenningClient:
	if not server.is_listening():
		equal(server.listen(), OK)
	var made := KenningClient.new()
	made.autoconnect = false
	made.urls = server.get_local_urls()
	made.axes = server.axes
	if server.axes == KenningServer.AXES_2D:
		made.scenes[&"Unit"] = pack(marked(Unit.new(), "Unit"))
	add_child(made)
	return made


## Opens a client, and gives its session.
func admit(joiner: KenningClient, profile := "all", role := "") -> int:
	equal(joiner.open(), OK)
	var admitted := server.admit(await server.greeted, profile, role)
	server.enter_realm(admitted, "land")
	await until(joiner.is_open)
	return admitted


func join(profile := "all") -> void:
	client = add_client()
	session = await admit(client, profile)


## Waits until the first client holds this many entities, and gives them.
func held(count: int) -> Array[KenningMirror]:
	await until(func() -> bool: return client.get_entities().size() == count)
	return client.get_entities()


## Waits until the first client shows all that the server has done, and has filled its view.
func settle() -> void:
	await server.ticking
	await server.ticking
	server.emit_to_session(session, "Said", {text = "settle"})
	while (await client.event_received)[1].text != "settle":
		pass


## Gives an array that gains the arguments of each emission.
func record(emitter: Signal) -> Array:
	var all := []
	var note := func(a: Variant = null, b: Variant = null, c: Variant = null) -> void:
		all.append([a, b, c].filter(func(it: Variant) -> bool: return it != null))
	emitter.connect(note)
	return all


func until_size(array: Array, size: int) -> void:
	await until(func() -> bool: return array.size() >= size)


func until_at(node: Node, point: Variant, within := 0.2) -> void:
	await until(func() -> bool: return node.position.distance_to(point) <= within)
