extends Node2D

signal stepped(input: KenningInput)

var health := 0
var glow := 0.0
var tags := 0
var side := 0
var ammo := 0
var fuel := 0
var target: Node2D
## What `_ready` found.
var at_ready := {}


func _ready() -> void:
	at_ready = {health = health, position = position, entity = KenningMirror.of(self)}


func _kenning_step(input: KenningInput, _delta: float) -> void:
	if input.fields.east != 0 and input.repeats == 0:
		position.x += input.fields.east * 10
		fuel -= 1
	stepped.emit(input)
