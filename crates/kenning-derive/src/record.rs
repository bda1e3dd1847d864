//! What archetypes, commands, events and structs have in common: fields in catalog order.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Data, DeriveInput, Error, Ident, Result};

use crate::field::{self, Field};
use crate::options::{Options, refuse_repeats};

const MAX_FIELDS: usize = 64;

pub struct Position {
    pub ident: Ident,
    pub is_fixed: bool,
}

pub struct Record {
    pub ident: Ident,
    pub options: Options,
    /// By audience, then by name.
    pub fields: Vec<Field>,
    pub skipped: Vec<Ident>,
    pub position: Option<Position>,
    /// The name of the field that is the visibility mask.
    pub mask: Option<String>,
    /// The name of the field that is the team.
    pub team: Option<String>,
    /// The name of the field that turns its children.
    pub facing: Option<String>,
}

impl Record {
    /// Reads a struct that is to be `what`, which takes these options beside the common ones.
    pub fn parse(input: &DeriveInput, what: &str, options: &[&str], field_options: &[&str]) -> Result<Self> {
        let Data::Struct(data) = &input.data else {
            return Err(Error::new_spanned(&input.ident, format!("{what} must be a struct")));
        };
        if !input.generics.params.is_empty() {
            let message = format!("{what} cannot be generic, since it has one declaration under one name");
            return Err(Error::new_spanned(&input.generics, message));
        }
        let mut record = Self {
            ident: input.ident.clone(),
            options: Options::parse(&input.attrs, what, &[options, &["crate"]].concat())?,
            fields: Vec::new(),
            skipped: Vec::new(),
            position: None,
            mask: None,
            team: None,
            facing: None,
        };
        let (place, known) = (format!("a field of {what}"), [field_options, field::OPTIONS].concat());
        for field in &data.fields {
            let unnamed = || Error::new_spanned(field, format!("{place} needs a name"));
            let ident = field.ident.as_ref().ok_or_else(unnamed)?;
            record.add(field, ident, &Options::parse(&field.attrs, &place, &known)?)?;
        }
        if let Some(extra) = record.fields.get(MAX_FIELDS) {
            return Err(Error::new_spanned(&extra.ident, format!("{what} may have at most {MAX_FIELDS} fields")));
        }
        refuse_repeats(record.fields.iter().map(|field| (&field.name, &field.ident)))?;
        record.fields.sort_by(|a, b| (a.audience_rank, &a.name).cmp(&(b.audience_rank, &b.name)));
        Ok(record)
    }

    fn add(&mut self, field: &syn::Field, ident: &Ident, options: &Options) -> Result<()> {
        let repeated = |key: &str| Error::new_spanned(options.key(key), format!("only one field can have `{key}`"));
        options.refuse_beside("skip", |_| true)?;
        options.refuse_beside("position", |other| other != "fixed")?;
        let is_fixed = options.flag("fixed")?;
        if options.flag("skip")? {
            self.skipped.push(ident.clone());
        } else if options.flag("position")? {
            if self.position.replace(Position { ident: ident.clone(), is_fixed }).is_some() {
                return Err(repeated("position"));
            }
        } else if is_fixed {
            return Err(Error::new_spanned(options.key("fixed"), "`fixed` needs `position` beside it"));
        } else {
            let field = Field::new(field, ident, options)?;
            for (key, named) in [("visibility", &mut self.mask), ("team", &mut self.team), ("facing", &mut self.facing)]
            {
                if options.flag(key)? && named.replace(field.name.clone()).is_some() {
                    return Err(repeated(key));
                }
            }
            self.fields.push(field);
        }
        Ok(())
    }

    /// Calls that add each field to a declaration.
    pub fn declare_fields(&self) -> TokenStream {
        self.fields.iter().map(|Field { name, declaration, .. }| quote!(.field(#name, #declaration))).collect()
    }

    /// An expression that builds the struct. `read` is given each field's index, and makes an `Option` of the type that
    /// travels. The expression returns early if that is `None`.
    pub fn build(&self, read: impl Fn(usize, &Field) -> TokenStream) -> TokenStream {
        let fields = self.fields.iter().enumerate().map(|(index, field)| {
            let (ident, value) = (&field.ident, read(index, field));
            let value = field.restore(quote!(#value?));
            quote!(#ident: #value)
        });
        let skipped =
            self.skipped.iter().map(|it| quote_spanned!(it.span()=> #it: ::core::default::Default::default()));
        quote!(Self { #(#fields,)* #(#skipped,)* })
    }

    /// The whole of a derive's output: the `Record` implementation, and `items`.
    pub fn implement(&self, items: TokenStream) -> Result<TokenStream> {
        let (ident, name) = (&self.ident, self.options.name(&self.ident)?);
        let (indices, encodings) = (0..self.fields.len(), self.fields.iter().map(Field::encode));
        self.options.in_scope(quote! {
            #[automatically_derived]
            impl __kenning::Record for #ident {
                const NAME: &'static str = #name;

                #[inline]
                fn encode_field(
                    &self,
                    index: usize,
                    field_type: &__kenning::FieldType,
                    out: &mut __kenning::Vec<u8>,
                ) -> __kenning::Result<(), __kenning::ValueError> {
                    match index {
                        #(#indices => #encodings,)*
                        _ => __kenning::no_such_field(),
                    }
                }
            }

            #items
        })
    }
}
