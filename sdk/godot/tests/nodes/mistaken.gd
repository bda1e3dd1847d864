extends Node2D

var health := "much"
