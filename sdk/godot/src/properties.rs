//! The properties of a node that have the names of its archetype's fields.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use godot::classes::ClassDb;
use godot::prelude::*;
use kenning::catalog::{ArchetypeInfo, FieldInfo};
use kenning::{FieldType, Value};

use crate::failure::invalid;
use crate::nodes;
use crate::values::{self, Names, required};

pub struct Property {
    pub name: StringName,
    /// `NIL` if it takes any.
    declared: VariantType,
}

/// One for each field, in the catalog's order.
pub type Properties = Rc<[Option<Property>]>;

/// An archetype's name, and a node's class and script.
type Kind = (String, GString, Option<InstanceId>);

/// Listing a node's properties is slow, so it is done once for each kind of node.
#[derive(Default)]
pub struct PropertyCache(RefCell<HashMap<Kind, Properties>>);

impl PropertyCache {
    pub fn of(&self, node: &Gd<Node>, archetype: &ArchetypeInfo) -> Properties {
        let kind = (archetype.name.clone(), node.get_class(), node.get_script().map(|script| script.instance_id()));
        let known = self.0.borrow().get(&kind).cloned();
        known.unwrap_or_else(|| {
            let found = list(node, archetype);
            self.0.borrow_mut().insert(kind, found.clone());
            found
        })
    }

    pub fn clear(&self) {
        self.0.take();
    }
}

fn list(node: &Gd<Node>, archetype: &ArchetypeInfo) -> Properties {
    let types = |list: Array<VarDictionary>| -> HashMap<String, i32> {
        let pair = |it: VarDictionary| Some((it.get("name")?.to_string(), it.get("type")?.try_to().ok()?));
        list.iter_shared().filter_map(pair).collect()
    };
    let (path, mut declared) = (nodes::describe(node), types(node.get_property_list()));
    // A field such as `name`, `owner` or `rotation` is not to rename, disown or turn a node by accident.
    for class in ["Node", "Node2D", "Node3D"] {
        let own = types(ClassDb::singleton().class_get_property_list_ex(class).no_inheritance(true).done());
        declared.retain(|name, _| !own.contains_key(name) || matches!(&**name, "scale" | "visible"));
    }
    declared.remove("script");
    let bind = |field: &FieldInfo| {
        let declared = VariantType::try_from_ord(*declared.get(&field.name)?)?;
        if !suits(&field.field_type, declared) {
            let (name, field_type) = (&field.name, &field.field_type);
            invalid(format_args!("{path}: property {name:?} is {declared:?}, and its field is {field_type}")).report();
            return None;
        }
        Some(Property { name: StringName::from(&field.name), declared })
    };
    archetype.fields.iter().map(bind).collect()
}

/// Godot ignores a value that a property cannot take, and says nothing.
fn suits(field_type: &FieldType, declared: VariantType) -> bool {
    use VariantType as Is;
    let suited: &[_] = match required(field_type) {
        FieldType::Reference => &[Is::OBJECT, Is::INT],
        // Nothing else that is typed can be null.
        _ if matches!(field_type, FieldType::Optional(_)) => &[],
        FieldType::Bool => &[Is::BOOL],
        FieldType::Int { .. } => &[Is::INT],
        FieldType::Float(_) | FieldType::Angle { .. } => &[Is::FLOAT],
        FieldType::Vec2(_) => &[Is::VECTOR2, Is::VECTOR2I],
        FieldType::Vec3(_) => &[Is::VECTOR3, Is::VECTOR3I],
        FieldType::Quat(_) | FieldType::Rotation(_) => &[Is::QUATERNION],
        FieldType::Enum(_) => &[Is::INT, Is::STRING, Is::STRING_NAME],
        FieldType::String { .. } => &[Is::STRING, Is::STRING_NAME],
        FieldType::Bytes { .. } => &[Is::PACKED_BYTE_ARRAY],
        FieldType::Box => &[Is::RECT2, Is::AABB],
        FieldType::List { of, .. } | FieldType::Array { of, .. } => match **of {
            FieldType::Int { .. } => &[Is::ARRAY, Is::PACKED_INT32_ARRAY, Is::PACKED_INT64_ARRAY],
            FieldType::Float(_) => &[Is::ARRAY, Is::PACKED_FLOAT32_ARRAY, Is::PACKED_FLOAT64_ARRAY],
            FieldType::String { .. } => &[Is::ARRAY, Is::PACKED_STRING_ARRAY],
            FieldType::Vec2(_) => &[Is::ARRAY, Is::PACKED_VECTOR2_ARRAY],
            FieldType::Vec3(_) => &[Is::ARRAY, Is::PACKED_VECTOR3_ARRAY],
            _ => &[Is::ARRAY],
        },
        _ => &[Is::DICTIONARY],
    };
    declared == Is::NIL || suited.contains(&declared)
}

impl Property {
    /// Whether it stands for a reference, as the node of its target.
    pub fn is_node(&self) -> bool {
        self.declared == VariantType::OBJECT
    }

    /// A setter may run.
    pub fn write(&self, node: &Gd<Node>, value: &Value, field_type: &FieldType, names: &dyn Names) {
        let variant = match (value, self.declared) {
            (Value::Enum(index), VariantType::INT) => index.to_variant(),
            (Value::Optional(None), VariantType::INT) => 0.to_variant(),
            _ => values::to_variant(value, field_type, names),
        };
        self.set(node, &variant);
    }

    pub fn set(&self, node: &Gd<Node>, variant: &Variant) {
        let mut variant = variant.clone();
        // An `Array[int]` takes only another, and only the one that it has can say what that is.
        if matches!(self.declared, VariantType::ARRAY | VariantType::DICTIONARY) && node.is_instance_valid() {
            let old = node.get(&self.name);
            if old.get_type() == variant.get_type() && old.call("is_typed", &[]).booleanize() {
                let typed = old.call("duplicate", &[]);
                typed.call("assign", &[variant]);
                variant = typed;
            }
        }
        if node.is_instance_valid() {
            node.clone().set(&self.name, &variant);
        }
    }
}
