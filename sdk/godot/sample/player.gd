class_name Player
extends CharacterBody2D
## The same scene on the server and on every client.

const SPEED := 400.0
const ACCELERATION := 2400.0
const FIELD := Rect2(20, 20, 2960, 1960)

# These, and the body's `velocity`, have the names of fields in world.toml.
var nickname := ""
var score := 0

@onready var _label: Label = $Upright/Label


func _ready() -> void:
	$Look.color = Color.from_hsv(nickname.hash() % 12 / 12.0, 0.55, 1.0)
	var entity := KenningMirror.of(self)
	$Camera.enabled = entity != null and entity.is_controlled()


func _process(_delta: float) -> void:
	$Upright.global_rotation = 0.0
	_label.text = "%s: %d" % [nickname, score]


func _kenning_step(input: KenningInput, delta: float) -> void:
	var direction: Vector2 = input.fields.direction.limit_length()
	velocity = velocity.move_toward(direction * SPEED, ACCELERATION * delta)
	var collision := move_and_collide(velocity * delta)
	if collision:
		velocity = velocity.slide(collision.get_normal())
	position = position.clamp(FIELD.position, FIELD.end)
	if direction:
		rotation = direction.angle()


func wave() -> void:
	create_tween().tween_property($Look, "scale", Vector2.ONE, 0.3).from(Vector2(2, 2))
