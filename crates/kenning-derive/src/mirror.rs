//! `#[derive(Mirror)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{DeriveInput, Result};

use crate::archetype::{FIELD_OPTIONS, OPTIONS};
use crate::field::Field;
use crate::record::{Position, Record};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let record = Record::parse(input, "an archetype", OPTIONS, FIELD_OPTIONS)?;
    let (ident, fields) = (&record.ident, record.fields.iter().map(set_field));
    let position = record.position.iter().map(|Position { ident, .. }| {
        let (this, point) = (quote!(self), quote!(_point));
        quote_spanned!(ident.span()=> __kenning::narrow(&mut #this.#ident, #point);)
    });
    record.options.in_scope(quote! {
        #[automatically_derived]
        impl __kenning::Mirror for #ident {
            fn set_field(&mut self, name: &str, _value: __kenning::Option<__kenning::Value>) {
                match name {
                    #(#fields)*
                    _ => {}
                }
            }

            #[inline]
            fn set_position(&mut self, _point: [f64; 3]) {
                #(#position)*
            }
        }
    })
}

fn set_field(Field { ident, name, wire_type, .. }: &Field) -> TokenStream {
    quote! {
        #name => match _value.and_then(<#wire_type as __kenning::FieldValue>::from_value) {
            __kenning::Option::Some(value) => self.#ident = ::core::convert::Into::into(value),
            _ => ::core::mem::swap(&mut self.#ident, &mut <Self as ::core::default::Default>::default().#ident),
        },
    }
}
