//! `#[derive(FieldValue)]`.

mod enumeration;
mod structure;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Fields, Result};

use crate::options::Options;

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &input.generics,
            "a field's type cannot be generic, since it has one declaration",
        ));
    }
    let (what, items) = match &input.data {
        Data::Enum(data) => ("an enum", enumeration::items(ident, data)?),
        Data::Struct(data) => match &data.fields {
            Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
                ("a struct", structure::wrapper(&fields.unnamed[0])?)
            }
            _ => ("a struct", structure::items(input)?),
        },
        Data::Union(_) => return Err(Error::new_spanned(ident, "`FieldValue` is derived for structs and plain enums")),
    };
    Options::parse(&input.attrs, what, &["crate"])?.in_scope(quote! {
        #[automatically_derived]
        impl __kenning::FieldValue for #ident {
            #items
        }

        #[automatically_derived]
        impl ::core::convert::From<#ident> for __kenning::Value {
            fn from(value: #ident) -> Self {
                __kenning::FieldValue::to_value(&value)
            }
        }

        const _: bool = <#ident as __kenning::FieldValue>::DOES_NOT_HOLD_ITSELF;
    })
}
