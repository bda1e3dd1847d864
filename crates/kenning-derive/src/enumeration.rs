//! `#[derive(FieldValue)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Fields, Result};

use crate::options::{Options, refuse_repeats};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    let variants = match &input.data {
        Data::Enum(data) if !data.variants.is_empty() && input.generics.params.is_empty() => &data.variants,
        _ => return Err(Error::new_spanned(ident, "`FieldValue` is derived for plain enums of one variant or more")),
    };
    let mut names = Vec::new();
    for variant in variants {
        if !matches!(variant.fields, Fields::Unit) {
            return Err(Error::new_spanned(
                &variant.fields,
                "only which variant it is travels, so it can hold nothing",
            ));
        }
        names.push(Options::parse(&variant.attrs, "a variant", &["name"])?.name(&variant.ident)?);
    }
    let variants: Vec<_> = variants.iter().map(|variant| &variant.ident).collect();
    refuse_repeats(names.iter().zip(variants.iter().copied()))?;
    let indices: Vec<u32> = (0..).take(variants.len()).collect();
    Options::parse(&input.attrs, "an enum", &["crate"])?.in_scope(quote! {
        #[automatically_derived]
        impl __kenning::FieldValue for #ident {
            fn field_type() -> __kenning::FieldType {
                __kenning::enum_type(&[#(#names),*])
            }

            #[inline]
            fn to_value(&self) -> __kenning::Value {
                __kenning::Value::Enum(match self { #(Self::#variants => #indices,)* })
            }

            #[inline]
            fn from_value(value: __kenning::Value) -> __kenning::Option<Self> {
                match value {
                    #(__kenning::Value::Enum(#indices) => __kenning::Option::Some(Self::#variants),)*
                    _ => __kenning::Option::None,
                }
            }
        }

        #[automatically_derived]
        impl ::core::convert::From<#ident> for __kenning::Value {
            fn from(value: #ident) -> Self {
                __kenning::FieldValue::to_value(&value)
            }
        }
    })
}
