extends Node2D
## The server's coins. One that is picked up comes back somewhere else.

const COIN := preload("res://coin.tscn")

@export var count := 60


func _ready() -> void:
	for _index in count:
		scatter()


func scatter() -> void:
	drop(Player.FIELD.position + Player.FIELD.size * Vector2(randf(), randf()))


func drop(at: Vector2) -> void:
	var coin: Area2D = COIN.instantiate()
	coin.position = at
	coin.body_entered.connect(_on_body_entered.bind(coin))
	add_child(coin)


func _on_body_entered(body: Node2D, coin: Area2D) -> void:
	if body is Player and not coin.is_queued_for_deletion():
		(body as Player).score += 1
		coin.queue_free()
		scatter.call_deferred()
