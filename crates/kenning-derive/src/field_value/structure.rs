//! A struct as the type of a field.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, Result};

use crate::field::{self, Field};
use crate::options::Options;
use crate::record::Record;

/// For a struct with named fields, which are its members.
pub fn items(input: &DeriveInput) -> Result<TokenStream> {
    let record = Record::parse(input, "a struct", &[], &[])?;
    if record.fields.is_empty() {
        return Err(Error::new_spanned(&input.ident, "a struct needs a field that travels"));
    }
    let (fields, count) = (&record.fields, record.fields.len());
    let (indices, names) = (0..count, Vec::from_iter(fields.iter().map(|field| &field.name)));
    let (types, declarations) = (fields.iter().map(|it| &it.wire_type), fields.iter().map(|it| &it.declaration));
    let (values, encodings) = (fields.iter().map(Field::to_value), fields.iter().map(Field::encode));
    let declared = declared(quote!(__kenning::struct_of([#((#names, #declarations)),*])));
    let built = record.build(|index, Field { wire_type, name, .. }| quote!(members.take::<#wire_type>(#index, #name)));
    Ok(quote! {
        const DOES_NOT_HOLD_ITSELF: bool = #(<#types as __kenning::FieldValue>::DOES_NOT_HOLD_ITSELF)&&*;

        #declared

        fn to_value(&self) -> __kenning::Value {
            __kenning::struct_value([#((#names, #values)),*])
        }

        fn from_value(value: __kenning::Value) -> __kenning::Option<Self> {
            let mut members = __kenning::reading::Members::new(value, __kenning::Option::None)?;
            __kenning::Option::Some(#built)
        }

        fn read(value: __kenning::Value, from: &__kenning::FieldType) -> __kenning::Option<Self> {
            let mut members = __kenning::reading::Members::new(value, __kenning::Option::Some(from))?;
            __kenning::Option::Some(#built)
        }

        #[inline]
        fn encode(
            &self,
            field_type: &__kenning::FieldType,
            out: &mut __kenning::Vec<u8>,
        ) -> __kenning::Result<(), __kenning::ValueError> {
            let members = __kenning::members_of::<#count>(field_type)?;
            #({
                let field_type = &members[#indices].1;
                #encodings.map_err(|error| error.in_member(#names))?;
            })*
            __kenning::Result::Ok(())
        }
    })
}

/// For a struct of one unnamed field, which travels as that field does.
pub fn wrapper(inner: &syn::Field) -> Result<TokenStream> {
    let known = Vec::from_iter(field::OPTIONS.iter().copied().filter(|key| !["name", "skip", "as"].contains(key)));
    let options = Options::parse(&inner.attrs, "an unnamed field", &known)?;
    let (declared, inner) = (declared(field::declaration(&inner.ty, &options)?), &inner.ty);
    let inner = quote!(<#inner as __kenning::FieldValue>);
    Ok(quote! {
        const DOES_NOT_HOLD_ITSELF: bool = #inner::DOES_NOT_HOLD_ITSELF;

        #declared

        #[inline]
        fn to_value(&self) -> __kenning::Value {
            #inner::to_value(&self.0)
        }

        #[inline]
        fn from_value(value: __kenning::Value) -> __kenning::Option<Self> {
            #inner::from_value(value).map(Self)
        }

        #[inline]
        fn read(value: __kenning::Value, from: &__kenning::FieldType) -> __kenning::Option<Self> {
            #inner::read(value, from).map(Self)
        }

        #[inline]
        fn encode(
            &self,
            field_type: &__kenning::FieldType,
            out: &mut __kenning::Vec<u8>,
        ) -> __kenning::Result<(), __kenning::ValueError> {
            #inner::encode(&self.0, field_type, out)
        }
    })
}

/// The methods that tell of a `FieldDecl`.
fn declared(declaration: TokenStream) -> TokenStream {
    quote! {
        fn field_type() -> __kenning::FieldType {
            (#declaration).field_type
        }

        fn targets() -> __kenning::Vec<__kenning::String> {
            (#declaration).targets
        }
    }
}
