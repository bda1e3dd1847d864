//! The derives that the `kenning` crate re-exports. That crate has their examples and most of their tests.

mod archetype;
mod field;
mod field_value;
mod message;
mod mirror;
mod options;
mod record;

use proc_macro::TokenStream;
use syn::DeriveInput;

/// Makes a struct stand for an archetype, and gives it a `Field` constant for each field: `health` gets `HEALTH`.
///
/// | `#[net(..)]` on the struct | Meaning |
/// |---|---|
/// | `name = "Wolf"` | its name in the catalog; the struct's by default |
/// | `max_speed = 12.0` | a mover's top speed, in metres a second |
/// | `tolerance = 0.05` | how far a client's idea of a mover may be from the truth, in metres |
/// | `written_every = 4` | the game writes its position once in so many ticks, and it glides between |
/// | `sight = 40.0` | it lights the fog this far around it for its team, in metres |
/// | `fogged` | fog hides it from other teams |
/// | `rewind` | the server keeps its recent past, for `Server::rewind` |
/// | `detection = "automatic"` | or `"explicit"`, the default |
/// | `crate = path` | where the `kenning` crate is, if not at `::kenning` |
///
/// | On a field | Meaning |
/// |---|---|
/// | `position` | the position of a mover: any `Copy` type that is `Into` an array of 2 or 3 `f32` or `f64`. Without one the archetype is positionless |
/// | `position, fixed` | the position of a static archetype |
/// | `to = "owner"` | who is sent it: `"all"` (the default), `"enter"`, `"team"`, `"owner"` or `"none"` |
/// | `visibility` | this `u32` is its tags, with which a session's mask must share a bit |
/// | `team` | this `u32` is its team |
/// | `smooth` | a float, angle, vector or quaternion is drawn between ticks |
/// | `tolerance = 0.1` | a smooth field is sent only when a client would otherwise be further off |
/// | `facing` | this angle or quaternion turns the entity's children |
/// | `name = "hp"` | its name in the catalog; the field's by default |
/// | `skip` | Kenning never sees it |
/// | `as = [f32; 3]` | it is cloned and converted with `Into` to this type, which its constant has too |
/// | `variable` | small integers take fewer bytes |
/// | `f16` | a float, vector or quaternion travels in half precision |
/// | `range = 0.0..=1.0` | a float, vector or quaternion is quantized over this range |
/// | `angle` | a float is in radians, and is wrapped to one turn |
/// | `bits = 8` | the precision of a `range` or an `angle`, from 1 to 32; 16 by default |
/// | `cap = 64` | the most bytes of a `String`, or items of a `Vec` or a map; 255 by default |
/// | `item_cap = 64` | the `cap` of each item of a `Vec`, an array or a map; 255 by default |
/// | `key_cap = 16` | the most bytes of each `String` key of a map; 255 by default |
/// | `targets = [Wolf, "Sheep"]` | the archetypes that a `Reference` may name; any by default |
///
/// On an `Option`, a `Vec`, an array or a map, the options for numbers and references apply to the values inside, at any depth.
#[proc_macro_derive(Archetype, attributes(net))]
pub fn derive_archetype(input: TokenStream) -> TokenStream {
    derive(input, archetype::expand)
}

/// Makes a struct stand for a command.
///
/// | `#[net(..)]` on the struct | Meaning |
/// |---|---|
/// | `rate = 10` | how many a session may send a second; 120 by default |
/// | `roles = ["admin"]` | the roles that may send it; any by default |
/// | `input` | a client sends one for each tick, and the server takes one in each: see `Server::poll_input` |
/// | `any_realm` | it is taken even if the session has changed realm since it was written |
/// | `name`, `crate` | as for [`Archetype`] |
///
/// Fields take [`Archetype`]'s options from `name` down. One with `skip` arrives as its `Default`, and one with `as`
/// is converted back with `Into`. `default = 3` is what the server takes from an older client that lacks the field, and
/// `default` alone is its type's `Default`.
#[proc_macro_derive(Command, attributes(net))]
pub fn derive_command(input: TokenStream) -> TokenStream {
    derive(input, message::expand_command)
}

/// Makes a struct stand for an event.
///
/// | `#[net(..)]` on the struct | Meaning |
/// |---|---|
/// | `reliable` | it arrives once and in order, or the session is closed |
/// | `name`, `crate` | as for [`Archetype`] |
///
/// Fields take the same options as a [`Command`]'s, but `default`.
#[proc_macro_derive(Event, attributes(net))]
pub fn derive_event(input: TokenStream) -> TokenStream {
    derive(input, message::expand_event)
}

/// Lets a game send a struct to one of its entities. No schema declares it, and no client sees it.
///
/// It takes `name` and `crate`, as an [`Archetype`] does. Fields take the same options as an [`Event`]'s.
#[proc_macro_derive(Message, attributes(net))]
pub fn derive_message(input: TokenStream) -> TokenStream {
    derive(input, message::expand_message)
}

/// Lets a struct, or an enum whose variants hold nothing, be the type of a field. Either takes `#[net(crate = path)]`.
///
/// A struct's fields take the same options as an [`Event`]'s. A struct of one unnamed field travels as that field does.
///
/// A client knows a variant by its name, so their order and discriminants can change.
///
/// | `#[net(..)]` on a variant | Meaning |
/// |---|---|
/// | `name = "idle"` | its name in the catalog; the variant's by default |
/// | `unknown` | what a client reads for a value that it lacks. It is not in the catalog, and cannot be written. Without one, the field is absent |
#[proc_macro_derive(FieldValue, attributes(net))]
pub fn derive_field_value(input: TokenStream) -> TokenStream {
    derive(input, field_value::expand)
}

/// Lets a Bevy client rebuild an [`Archetype`] as a component. The struct must have a `Default`, which is what the fields
/// that a client is not sent hold. Its position, and each field with `as`, is converted back with `Into`.
#[proc_macro_derive(Mirror, attributes(net))]
pub fn derive_mirror(input: TokenStream) -> TokenStream {
    derive(input, mirror::expand)
}

fn derive(input: TokenStream, expand: fn(&DeriveInput) -> syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    syn::parse(input).and_then(|input| expand(&input)).unwrap_or_else(syn::Error::into_compile_error).into()
}
