//! `#[derive(Archetype)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{DeriveInput, Error, Expr, Result};

use crate::field::Field;
use crate::record::{Position, Record};

pub const OPTIONS: &[&str] =
    &["max_speed", "tolerance", "written_every", "detection", "rewind", "sight", "fogged", "name"];
pub const FIELD_OPTIONS: &[&str] = &["position", "fixed", "to", "visibility", "team", "facing", "smooth", "tolerance"];

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let record = Record::parse(input, "an archetype", OPTIONS, FIELD_OPTIONS)?;
    let (kind, position) = match &record.position {
        None => (quote!(None), quote!(__kenning::Option::None)),
        Some(Position { ident, is_fixed }) => {
            let this = quote!(self);
            let point = quote_spanned!(ident.span()=> __kenning::widen(#this.#ident));
            (if *is_fixed { quote!(Static) } else { quote!(Moving) }, quote!(__kenning::Option::Some(#point)))
        }
    };
    let (ident, settings, fields) = (&record.ident, settings(&record)?, record.declare_fields());
    let constants = record.fields.iter().enumerate().map(|(index, field)| constant(index, field));
    record.implement(quote! {
        #[automatically_derived]
        impl __kenning::Archetype for #ident {
            fn declaration() -> __kenning::ArchetypeDecl {
                __kenning::ArchetypeDecl::new(__kenning::PositionKind::#kind) #settings #fields
            }

            #[inline]
            fn position(&self) -> __kenning::Option<[f64; 3]> {
                #position
            }
        }

        impl #ident {
            #(#constants)*
        }
    })
}

fn settings(record: &Record) -> Result<TokenStream> {
    let mut calls = TokenStream::new();
    let moves = record.position.as_ref().is_some_and(|position| !position.is_fixed);
    for key in ["max_speed", "tolerance", "written_every"] {
        let Some(number) = record.options.value::<Expr>(key, "2")? else { continue };
        let setter = record.options.key(key);
        if !moves {
            let message = format!("`{key}` is for movers, which have a `#[net(position)]` field that is not `fixed`");
            return Err(Error::new_spanned(setter, message));
        }
        let number = if key == "written_every" { quote!(#number) } else { quote!(__kenning::real(#number)) };
        calls.extend(quote!(.#setter(#number)));
    }
    if let Some((_, detection)) = record.options.choice("detection", &["explicit", "automatic"])? {
        calls.extend(quote!(.detection(__kenning::Detection::#detection)));
    }
    calls.extend(record.options.flag("rewind")?.then(|| quote!(.rewind())));
    calls.extend(record.options.flag("fogged")?.then(|| quote!(.fogged())));
    calls.extend(record.options.value::<Expr>("sight", "40")?.map(|metres| quote!(.sight(__kenning::real(#metres)))));
    calls.extend(record.team.iter().map(|team| quote!(.team(#team))));
    calls.extend(record.mask.iter().map(|mask| quote!(.visibility(#mask))));
    calls.extend(record.facing.iter().map(|facing| quote!(.facing(#facing))));
    Ok(calls)
}

fn constant(index: usize, Field { ident, visibility, name, wire_type, .. }: &Field) -> TokenStream {
    let constant = format_ident!("{}", ident.unraw().to_string().to_uppercase());
    let doc = format!("The field `{}`, for reading and writing it alone.", ident.unraw());
    quote! {
        #[doc = #doc]
        #visibility const #constant: __kenning::Field<Self, #wire_type> = __kenning::Field::new(#name, #index);
    }
}
