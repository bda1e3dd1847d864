//! One field that travels: its declaration, and the way from its value to the wire.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, ExprRange, Ident, Lit, LitInt, RangeLimits, Result, Type, Visibility};

use crate::options::Options;

/// The options that a field of any struct takes.
pub const OPTIONS: &[&str] =
    &["name", "skip", "as", "variable", "f16", "range", "angle", "bits", "cap", "item_cap", "key_cap", "targets"];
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
        let (declaration, default) = (declaration(wire_type, options)?, default(&field.ty, options)?.into_iter());
        let default = default.map(|value| quote!(__kenning::default_value::<_, #wire_type>(#value)));
        Ok(Self {
            ident: ident.clone(),
            visibility: field.vis.clone(),
            name: options.name(ident)?,
            audience_rank: audience_rank.unwrap_or(0),
            wire_type: wire_type.clone(),
            is_converted: converted.is_some(),
            declaration: quote!(#declaration #(.to(__kenning::Audience::#audience))* #(.default(#default))*),
        })
    }

    /// An expression that borrows this field of `self`, as the type that travels.
    fn borrow(&self) -> TokenStream {
        let Self { ident, wire_type, .. } = self;
        if self.is_converted {
            quote!(&__kenning::convert::<_, #wire_type>(&self.#ident))
        } else {
            quote!(&self.#ident)
        }
    }

    /// An expression that appends this field of `self` to `out`, as a `field_type`.
    pub fn encode(&self) -> TokenStream {
        let (wire_type, value) = (&self.wire_type, self.borrow());
        quote!(<#wire_type as __kenning::FieldValue>::encode(#value, field_type, out))
    }

    /// An expression that is the dynamic form of this field of `self`.
    pub fn to_value(&self) -> TokenStream {
        let (wire_type, value) = (&self.wire_type, self.borrow());
        quote!(<#wire_type as __kenning::FieldValue>::to_value(#value))
    }

    /// An expression that is this field's value, from one of the type that travels.
    pub fn restore(&self, value: TokenStream) -> TokenStream {
        if self.is_converted { quote!(::core::convert::Into::into(#value)) } else { value }
    }
}

/// An expression that is the `FieldDecl` of a type with these options.
pub fn declaration(wire_type: &Type, options: &Options) -> Result<TokenStream> {
    let refinements = refinements(options)?;
    let start = quote_spanned!(wire_type.span()=> __kenning::FieldBuilder::<#wire_type>::start());
    Ok(quote!({
        let field = #start;
        #(let field = #refinements;)*
        field.finish()
    }))
}

/// An expression of the field's own type that is its default, if it has one.
fn default(own_type: &Type, options: &Options) -> Result<Option<TokenStream>> {
    if matches!(options.flag("default"), Ok(true)) {
        return Ok(Some(quote_spanned!(own_type.span()=> <#own_type as ::core::default::Default>::default())));
    }
    Ok(options.value::<Expr>("default", "0")?.map(|value| match value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
            quote!(<#own_type as ::core::convert::From<&str>>::from(#text))
        }
        value => quote!(::core::convert::identity::<#own_type>(#value)),
    }))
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
    for key in ["variable", "f16", "visibility", "team", "facing", "smooth"] {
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
    for key in ["cap", "item_cap", "key_cap"] {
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
