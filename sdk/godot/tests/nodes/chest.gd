extends Node2D

var is_open := false
var gold := 0
var mood := &"calm"
var lock := 0
var slots: Array[int] = []
var marks := PackedFloat32Array([0, 0])
var prices: Dictionary[String, int] = {}
var hand: Variant
