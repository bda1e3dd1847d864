//! `#[derive(Command)]` and `#[derive(Event)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{DeriveInput, Expr, Result};

use crate::record::Record;

pub fn expand_command(input: &DeriveInput) -> Result<TokenStream> {
    let record = Record::parse(input, "a command", &["rate", "roles", "any_realm", "input"], &[])?;
    record.options.refuse_beside("input", |other| other == "rate")?;
    let rate = record.options.value::<Expr>("rate", "10")?.into_iter();
    let roles = record.options.list("roles", "[\"admin\"]")?;
    let any_realm = record.options.flag("any_realm")?.then(|| quote!(.any_realm()));
    let input = record.options.flag("input")?.then(|| quote!(.input()));
    let settings = quote!(#(.rate(__kenning::real(#rate)))* #(.role(#roles))* #any_realm #input);
    implement(&record, quote!(Command), quote!(CommandDecl), settings)
}

pub fn expand_event(input: &DeriveInput) -> Result<TokenStream> {
    let record = Record::parse(input, "an event", &["reliable"], &[])?;
    let reliable = record.options.flag("reliable")?.then(|| quote!(.reliable()));
    implement(&record, quote!(Event), quote!(EventDecl), quote!(#reliable))
}

fn implement(record: &Record, kind: TokenStream, decl: TokenStream, settings: TokenStream) -> Result<TokenStream> {
    let (ident, count, fields) = (&record.ident, record.fields.len(), record.declare_fields());
    let idents = record.fields.iter().map(|field| &field.ident);
    let values = record.fields.iter().enumerate().map(|(index, field)| field.decode(index));
    let defaults =
        record.skipped.iter().map(|field| quote_spanned!(field.span()=> #field: ::core::default::Default::default()));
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
                __kenning::Option::Some(Self { #(#idents: #values,)* #(#defaults,)* })
            }
        }
    })
}
