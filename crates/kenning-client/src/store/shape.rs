//! A field's type, in the form that columns are made from.

use std::sync::Arc;

use kenning_wire::field_type::FieldType;

/// Every column of a struct shares its names, which a catalog's type cannot lend.
#[derive(Debug)]
pub enum Shape {
    Plain(FieldType),
    /// An array always has as many items as its cap.
    List {
        cap: usize,
        is_array: bool,
        of: Box<Shape>,
    },
    Struct {
        names: Arc<[String]>,
        members: Vec<Shape>,
    },
    Optional(Box<Shape>),
    Map {
        cap: usize,
        key: FieldType,
        of: Box<Shape>,
    },
}

impl Shape {
    pub fn new(field_type: &FieldType) -> Self {
        let inner = |of| Box::new(Self::new(of));
        match field_type {
            FieldType::List { cap, of } => Self::List { cap: *cap as usize, is_array: false, of: inner(of) },
            FieldType::Array { len, of } => Self::List { cap: *len as usize, is_array: true, of: inner(of) },
            FieldType::Struct(members) => Self::Struct {
                names: members.iter().map(|(name, _)| name.clone()).collect(),
                members: members.iter().map(|(_, of)| Self::new(of)).collect(),
            },
            FieldType::Optional(of) => Self::Optional(inner(of)),
            FieldType::Map { cap, key, of } => Self::Map { cap: *cap as usize, key: (**key).clone(), of: inner(of) },
            plain => Self::Plain(plain.clone()),
        }
    }
}
