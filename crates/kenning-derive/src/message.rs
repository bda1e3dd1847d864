//! `#[derive(Command)]`, `#[derive(Event)]` and `#[derive(Message)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Expr, Result};

use crate::field::Field;
use crate::record::Record;

pub fn expand_command(input: &DeriveInput) -> Result<TokenStream> {
    let record = Record::parse(input, "a command", &["rate", "roles", "any_realm", "input", "name"], &["default"])?;
    record.options.refuse_beside("input", |other| other == "rate")?;
    let rate = record.options.value::<Expr>("rate", "10")?.into_iter();
    let roles = record.options.list("roles", "[\"admin\"]")?;
    let any_realm = record.options.flag("any_realm")?.then(|| quote!(.any_realm()));
    let input = record.options.flag("input")?.then(|| quote!(.input()));
    let settings = quote!(#(.rate(__kenning::real(#rate)))* #(.role(#roles))* #any_realm #input);
    implement(&record, quote!(Command), quote!(CommandDecl), settings)
}

pub fn expand_event(input: &DeriveInput) -> Result<TokenStream> {
    let record = Record::parse(input, "an event", &["reliable", "name"], &[])?;
    let reliable = record.options.flag("reliable")?.then(|| quote!(.reliable()));
    implement(&record, quote!(Event), quote!(EventDecl), quote!(#reliable))
}

pub fn expand_message(input: &DeriveInput) -> Result<TokenStream> {
    implement(&Record::parse(input, "a message", &["name"], &[])?, quote!(Message), quote!(EventDecl), quote!())
}

fn implement(record: &Record, kind: TokenStream, decl: TokenStream, settings: TokenStream) -> Result<TokenStream> {
    let (ident, count, fields) = (&record.ident, record.fields.len(), record.declare_fields());
    let from_values = record.build(|index, Field { wire_type, .. }| {
        quote!(<#wire_type as __kenning::FieldValue>::from_value(__kenning::convert(&values[#index])))
    });
    let read = record.build(|index, Field { wire_type, name, .. }| {
        quote!(__kenning::reading::field::<#wire_type>(_fields, _values, #index, #name))
    });
    let (indices, values) = (0..count, record.fields.iter().map(Field::to_value));
    record.implement(quote! {
        #[automatically_derived]
        impl __kenning::#kind for #ident {
            fn declaration() -> __kenning::#decl {
                <__kenning::#decl as ::core::default::Default>::default() #settings #fields
            }
        }

        #[automatically_derived]
        impl __kenning::FromValues for #ident {
            fn from_values(values: &[__kenning::Value]) -> __kenning::Option<Self> {
                if values.len() != #count {
                    return __kenning::Option::None;
                }
                __kenning::Option::Some(#from_values)
            }

            fn read_fields(_fields: &[__kenning::FieldInfo], _values: &mut [__kenning::Value]) -> __kenning::Option<Self> {
                __kenning::Option::Some(#read)
            }

            fn field_value(&self, index: usize) -> __kenning::Option<__kenning::Value> {
                match index {
                    #(#indices => __kenning::Option::Some(#values),)*
                    _ => __kenning::Option::None,
                }
            }
        }
    })
}
