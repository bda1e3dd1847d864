//! Reading `#[net(..)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Expr, ExprArray, Ident, LitStr, Path, Result, Token, Type};

struct Entry {
    key: Ident,
    value: Option<TokenStream>,
}

impl Parse for Entry {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let key = input.call(Ident::parse_any)?;
        let value = match input.parse::<Option<Token![=]>>()? {
            None => None,
            Some(_) if key == "as" => Some(input.parse::<Type>()?.into_token_stream()),
            Some(_) => Some(input.parse::<Expr>()?.into_token_stream()),
        };
        Ok(Self { key, value })
    }
}

/// The options of one item, each known and given once.
pub struct Options(Vec<Entry>);

impl Options {
    /// `place` says in words what the attributes are on.
    pub fn parse(attributes: &[Attribute], place: &str, known: &[&str]) -> Result<Self> {
        let mut options = Self(Vec::new());
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("net")) {
            let entries = |input: ParseStream<'_>| input.parse_terminated(Entry::parse, Token![,]);
            for entry in attribute.parse_args_with(entries)? {
                let key = entry.key.to_string();
                if !known.contains(&key.as_str()) {
                    let message = format!("{place} has no option `{key}`; it takes `{}`", known.join("`, `"));
                    return Err(Error::new_spanned(entry.key, message));
                }
                if options.key(&key).is_some() {
                    return Err(Error::new_spanned(entry.key, format!("`{key}` is given twice")));
                }
                options.0.push(entry);
            }
        }
        Ok(options)
    }

    fn entry(&self, key: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.key == key)
    }

    /// Where an option was given, if it was.
    pub fn key(&self, key: &str) -> Option<&Ident> {
        self.entry(key).map(|entry| &entry.key)
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        match self.entry(key) {
            Some(Entry { value: Some(value), .. }) => Err(Error::new_spanned(value, format!("`{key}` takes no value"))),
            entry => Ok(entry.is_some()),
        }
    }

    /// An option's value. `example` is shown when that is missing or of another form.
    pub fn value<T: Parse>(&self, key: &str, example: &str) -> Result<Option<T>> {
        let parse = |entry: &Entry| entry.value.clone().and_then(|value| syn::parse2(value).ok());
        self.entry(key).map(|entry| parse(entry).ok_or_else(|| self.expected(key, example))).transpose()
    }

    pub fn expected(&self, key: &str, example: &str) -> Error {
        Error::new_spanned(self.key(key), format!("expected something like `{key} = {example}`"))
    }

    pub fn list(&self, key: &str, example: &str) -> Result<Vec<Expr>> {
        Ok(self.value::<ExprArray>(key, example)?.into_iter().flat_map(|array| array.elems).collect())
    }

    /// Which of `choices` an option names, and the enum variant of that name.
    pub fn choice(&self, key: &str, choices: &[&str]) -> Result<Option<(usize, Ident)>> {
        let example = format!("\"{}\"", choices.join("\" | \""));
        let Some(given) = self.value::<LitStr>(key, &example)?.map(|given| given.value()) else { return Ok(None) };
        let index = choices.iter().position(|choice| *choice == given).ok_or_else(|| self.expected(key, &example))?;
        Ok(Some((index, format_ident!("{}{}", given[..1].to_uppercase(), given[1..]))))
    }

    /// Refuses any option given together with `key` for which `clashes` holds.
    pub fn refuse_beside(&self, key: &str, clashes: impl Fn(&Ident) -> bool) -> Result<()> {
        match self.0.iter().map(|entry| &entry.key).find(|other| *other != key && clashes(other)) {
            Some(other) if self.key(key).is_some() => {
                Err(Error::new_spanned(other, format!("`{other}` cannot go with `{key}`")))
            }
            _ => Ok(()),
        }
    }

    /// The item's name in the catalog.
    pub fn name(&self, item: &Ident) -> Result<String> {
        Ok(self.value::<LitStr>("name", "\"Wolf\"")?.map_or_else(|| item.unraw().to_string(), |name| name.value()))
    }

    /// Wraps generated items in a scope where `__kenning` is the module of all that they refer to.
    pub fn in_scope(&self, items: TokenStream) -> Result<TokenStream> {
        let root = self.value::<Path>("crate", "::kenning")?.map_or_else(|| quote!(::kenning), Path::into_token_stream);
        Ok(quote! {
            const _: () = {
                use #root::__private as __kenning;
                #items
            };
        })
    }
}

/// Refuses the second of two items that have the same name in the catalog.
pub fn refuse_repeats<'a>(items: impl IntoIterator<Item = (&'a String, &'a Ident)>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match items.into_iter().find(|(name, _)| !seen.insert(*name)) {
        Some((name, item)) => Err(Error::new_spanned(item, format!("the name {name:?} is already taken"))),
        None => Ok(()),
    }
}
