//! One field that travels: its declaration, and the way from its value to the wire.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprRange, Ident, LitInt, RangeLimits, Result, Type, Visibility};

use crate::options::Options;

/// The options that a field of any struct takes.
pub const OPTIONS: &[&str] =
    &["name", "skip", "as", "variable", "f16", "range", "angle", "bits", "cap", "item_cap", "targets"];
/// In the order that the catalog sorts them.
const AUDIENCES: &[&str] = &["all", "enter", "owner", "none", "team"];
const DEFAULT_BITS: u8 = 16;

pub struct Field {
    pub ident: Ident,
    pub visibility: Visibility,
    pub name: String,
    pub audience_rank: usize,
    /// The type that travels: the field's own, unless it is converted.
    pub wire_type: Type,
    pub is_converted: bool,
    /// An expression that is its `FieldDecl`.
    pub declaration: TokenStream,
}

impl Field {
    pub fn new(field: &syn::Field, ident: &Ident, options: &Options) -> Result<Self> {
        let converted = options.value::<Type>("as", "[f32; 3]")?;
        let wire_type = converted.as_ref().unwrap_or(&field.ty);
        let (audience_rank, audience) = options.choice("to", AUDIENCES)?.unzip();
        let audience = audience.iter();
        let refinements = refinements(options)?;
        let start = quote_spanned!(wire_type.span()=> __kenning::FieldBuilder::<#wire_type>::start());
        Ok(Self {
            ident: ident.clone(),
            visibility: field.vis.clone(),
            name: options.name(ident)?,
            audience_rank: audience_rank.unwrap_or(0),
            wire_type: wire_type.clone(),
            is_converted: converted.is_some(),
            declaration: quote!({
                let field = #start;
                #(let field = #refinements;)*
                field.finish() #(.to(__kenning::Audience::#audience))*
            }),
        })
    }

    /// An expression that appends this field of `self` to `out`, as a `field_type`.
    pub fn encode(&self) -> TokenStream {
        let Self { ident, wire_type, .. } = self;
        let value = match self.is_converted {
            true => quote!(&__kenning::convert::<_, #wire_type>(&self.#ident)),
            false => quote!(&self.#ident),
        };
        quote!(<#wire_type as __kenning::FieldValue>::encode(#value, field_type, out))
    }

    /// An expression that is this field's value, from `values[index]`. It returns `None` if that is of another type.
    pub fn decode(&self, index: usize) -> TokenStream {
        let wire_type = &self.wire_type;
        let value = quote!(<#wire_type as __kenning::FieldValue>::from_value(__kenning::convert(&values[#index]))?);
        if self.is_converted { quote!(::core::convert::Into::into(#value)) } else { value }
    }
}

/// Calls that refine `field`. Each has its option's span, so that an option on the wrong type is what gets underlined.
fn refinements(options: &Options) -> Result<Vec<TokenStream>> {
    let mut calls = Vec::new();
    let field = quote!(field);
    let mut call = |key: &str, arguments: TokenStream| {
        let function = options.key(key);
        let field = field.clone().into_iter().map(|mut token| {
            token.set_span(token.span().located_at(function.span()));
            token
        });
        calls.push(quote!(__kenning::option::#function(#(#field)*, #arguments)));
    };

    options.refuse_beside("range", |other| other == "angle" || other == "f16")?;
    options.refuse_beside("angle", |other| other == "f16")?;
    let bits = bits(options)?;
    for key in ["variable", "f16", "visibility", "team", "smooth"] {
        if options.flag(key)? {
            call(key, quote!());
        }
    }
    if options.flag("angle")? {
        call("angle", quote!(#bits));
    }
    const RANGE: &str = "0.0..=100.0";
    match options.value::<ExprRange>("range", RANGE)? {
        Some(ExprRange { start: Some(min), limits: RangeLimits::Closed(_), end: Some(max), .. }) => {
            call("range", quote!(#min, #max, #bits));
        }
        Some(_) => return Err(options.expected("range", RANGE)),
        None => {}
    }
    for key in ["cap", "item_cap"] {
        if let Some(cap) = options.value::<Expr>(key, "64")? {
            call(key, quote!(#cap));
        }
    }
    if let Some(tolerance) = options.value::<Expr>("tolerance", "0.02")? {
        call("tolerance", quote!(#tolerance));
    }
    for target in options.list("targets", "[Wolf, \"Sheep\"]")? {
        match target {
            Expr::Path(archetype) => call("targets", quote!(__kenning::archetype_name::<#archetype>())),
            name => call("targets", quote!(#name)),
        }
    }
    Ok(calls)
}

fn bits(options: &Options) -> Result<u8> {
    let Some(bits) = options.value::<LitInt>("bits", "8")? else { return Ok(DEFAULT_BITS) };
    if options.key("range").or(options.key("angle")).is_none() {
        return Err(Error::new_spanned(options.key("bits"), "`bits` needs `range` or `angle` beside it"));
    }
    let valid = bits.base10_parse().ok().filter(|bits| (1..=32).contains(bits));
    valid.ok_or_else(|| Error::new_spanned(bits, "`bits` must be from 1 to 32"))
}
