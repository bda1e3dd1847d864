//! An enum as the type of a field.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataEnum, Error, Fields, Ident, Result};

use crate::options::{Options, refuse_repeats};

pub fn items(ident: &Ident, data: &DataEnum) -> Result<TokenStream> {
    let (mut names, mut variants, mut unknown) = (Vec::new(), Vec::new(), None);
    for variant in &data.variants {
        if !matches!(variant.fields, Fields::Unit) {
            return Err(Error::new_spanned(
                &variant.fields,
                "only which variant it is travels, so it can hold nothing",
            ));
        }
        let options = Options::parse(&variant.attrs, "a variant", &["name", "unknown"])?;
        options.refuse_beside("unknown", |_| true)?;
        if !options.flag("unknown")? {
            names.push(options.name(&variant.ident)?);
            variants.push(&variant.ident);
        } else if unknown.replace(&variant.ident).is_some() {
            return Err(Error::new_spanned(options.key("unknown"), "only one variant can have `unknown`"));
        }
    }
    if variants.is_empty() {
        return Err(Error::new_spanned(ident, "an enum needs a variant that travels"));
    }
    refuse_repeats(names.iter().zip(variants.iter().copied()))?;
    let (indices, unknown): (Vec<u32>, _) = ((0..).take(variants.len()).collect(), unknown.as_slice());
    Ok(quote! {
        fn field_type() -> __kenning::FieldType {
            __kenning::enum_type(&[#(#names),*])
        }

        #[inline]
        fn to_value(&self) -> __kenning::Value {
            __kenning::Value::Enum(match self {
                #(Self::#variants => #indices,)*
                #(Self::#unknown => __kenning::UNKNOWN_VARIANT,)*
            })
        }

        #[inline]
        fn from_value(value: __kenning::Value) -> __kenning::Option<Self> {
            match value {
                #(__kenning::Value::Enum(#indices) => __kenning::Option::Some(Self::#variants),)*
                #(__kenning::Value::Enum(__kenning::UNKNOWN_VARIANT) => __kenning::Option::Some(Self::#unknown),)*
                _ => __kenning::Option::None,
            }
        }

        #[inline]
        fn read(value: __kenning::Value, from: &__kenning::FieldType) -> __kenning::Option<Self> {
            match __kenning::reading::variant(value, from)? {
                #(#names => __kenning::Option::Some(Self::#variants),)*
                _ => <Self as __kenning::FieldValue>::from_value(__kenning::Value::Enum(__kenning::UNKNOWN_VARIANT)),
            }
        }
    })
}
