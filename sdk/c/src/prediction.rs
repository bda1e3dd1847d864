//! Running the controlled entity ahead of the server.

use std::ffi::c_void;
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::time::Duration;

use kenning_client::{Client, Owned, PendingInput, Prediction};

use crate::boundary::{Growing, call, checked_size, guard, output, read, required, write_sized};
use crate::client::{Driver, KenningClient, kenning_free};
use crate::status::*;
use crate::store::{KENNING_NONE, KenningOwned};
use crate::timeline::Which;
use crate::value::{KenningValue, Lender};

const LARGEST_STATE: usize = 1 << 20;

/// An input that no owner state reflects yet. It lasts, with all that it points to, until `step` returns.
#[repr(C)]
pub struct KenningInput {
    /// What kenning_send gave.
    pub number: u64,
    /// Its command's index in the catalog.
    pub command: u32,
    /// Whether it has been stepped through before. Play a sound only if it has not.
    pub is_replay: bool,
    /// How many values it has.
    pub value_count: u32,
    /// Its values, in catalog order. They are rounded as they travel, so they are the server's to the bit.
    pub values: *const KenningValue,
}

/// How your game moves the entity that it controls. Only kenning_prediction_update calls these, and each must return
/// normally.
///
/// They may read the client's catalog and its stores, of which the newest is selected meanwhile. Any other call on that
/// client or that prediction gives KENNING_ERROR_STATE, and freeing either takes effect as the update returns.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct KenningPredictor {
    /// Its sizeof.
    pub size: usize,
    /// The bytes of your state, from 1 to 1 MiB. It is plain data with all that `step` changes, and is aligned to 16.
    pub state_size: usize,
    /// Optional. It is kept, and given to each function.
    pub user: *mut c_void,
    /// Fills a zeroed state from a new owner state, or gives false if it cannot. The entity's index for
    /// kenning_owned_value is 0.
    pub read: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            client: *mut KenningClient,
            owned: *const KenningOwned,
            state: *mut c_void,
        ) -> bool,
    >,
    /// Applies one input to a state, as the server does.
    pub step: Option<unsafe extern "C" fn(user: *mut c_void, input: *const KenningInput, state: *mut c_void)>,
    /// Writes where a state is to three zeroed doubles. Leave the last alone in a flat realm.
    pub position: Option<unsafe extern "C" fn(user: *mut c_void, state: *const c_void, position: *mut f64)>,
    /// A longer correction than this is a teleport, and is not faded. The default is 5 m.
    pub snap_distance: f64,
}

impl Growing for KenningPredictor {}

/// The controlled entity as it will be once the server has applied every input.
#[repr(C)]
pub struct KenningPredicted {
    /// Its sizeof.
    pub size: usize,
    /// Your state after the newest input, or null while there is none, as when the session controls nothing. It lasts
    /// until the prediction is next updated, or is freed.
    pub state: *const c_void,
    /// Where to draw it, if there is a state: between its last two steps, with what is left of any corrections.
    pub drawn_position: [f64; 3],
    /// How many owner states have moved it by more than a millimetre.
    pub corrections: u64,
    /// The network id of the entity's parent, or KENNING_NONE. If your state is an offset from that, draw it at
    /// kenning_prediction_drawn_in_realm.
    pub parent: u32,
}

impl Growing for KenningPredicted {
    const EARLIER_SIZES: &[usize] = &[mem::offset_of!(Self, parent)];
}

/// A prediction, for use with one client.
pub struct KenningPrediction {
    /// It is taken out while the callbacks run.
    inner: Option<Predicting>,
    /// A callback has freed it.
    is_doomed: bool,
}

struct Predicting {
    predictor: KenningPredictor,
    prediction: Prediction<State>,
    values: Lender,
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Chunk(MaybeUninit<[u8; 16]>);

struct State {
    chunks: Box<[Chunk]>,
    at: [f64; 3],
}

impl KenningPredictor {
    fn check(&self) -> Outcome {
        required(self.read.and(self.step).and(self.position))?;
        if !(1..=LARGEST_STATE).contains(&self.state_size) {
            let size = self.state_size;
            return Err(fail(KENNING_ERROR_ARGUMENT, format_args!("`state_size` is {size}: make it from 1 to 1 MiB")));
        }
        if self.snap_distance.is_nan() || self.snap_distance < 0.0 {
            return Err(fail(KENNING_ERROR_ARGUMENT, "`snap_distance` must be 0 or more"));
        }
        Ok(())
    }

    unsafe fn read_state(&self, handle: *mut KenningClient, owned: &Owned) -> Option<State> {
        let chunks = vec![Chunk(MaybeUninit::zeroed()); self.state_size.div_ceil(size_of::<Chunk>())];
        let (mut state, owned) = (State { chunks: chunks.into(), at: [0.0; 3] }, KenningOwned::of(owned));
        unsafe { self.read?(self.user, handle, &owned, state.chunks.as_mut_ptr().cast()) }.then_some(())?;
        unsafe { self.locate(&mut state) };
        Some(state)
    }

    unsafe fn step_state(&self, state: &mut State, input: &PendingInput<'_>, values: &mut Lender) {
        let (number, command, is_replay) = (input.number(), input.command() as u32, input.is_replay());
        let values = values.lend_all(input.values(), input.info().fields.iter().map(|field| &field.field_type));
        let input =
            KenningInput { number, command, is_replay, value_count: values.len() as u32, values: values.as_ptr() };
        self.step.inspect(|step| unsafe { step(self.user, &input, state.chunks.as_mut_ptr().cast()) });
        unsafe { self.locate(state) };
    }

    unsafe fn locate(&self, State { chunks, at }: &mut State) {
        *at = [0.0; 3];
        self.position.inspect(|position| unsafe { position(self.user, chunks.as_ptr().cast(), at.as_mut_ptr()) });
    }
}

impl Predicting {
    /// Lends the client to the callbacks, for reading. No reference to the handle is alive while they run.
    unsafe fn update(&mut self, handle: *mut KenningClient, now: Duration) -> Outcome {
        let Self { predictor, prediction, values } = self;
        // SAFETY: the caller has checked the handle, and `kenning_free` leaves one that is lent.
        let (driver, reads) =
            unsafe { (mem::take(&mut (*handle).driver), mem::replace(&mut (*handle).reads, Which::Newest)) };
        let outcome = guard(|| {
            let client: &Client = driver.client()?;
            // SAFETY: the loan ends below, before `driver` moves, and `guard` sees to it that we get there.
            unsafe { (*handle).driver = Driver::Lent(&*ptr::from_ref(client)) };
            prediction.update(
                client,
                now,
                |owned| unsafe { predictor.read_state(handle, owned) },
                |state, input| unsafe { predictor.step_state(state, input, values) },
            );
            Ok(())
        });
        unsafe { ((*handle).driver, (*handle).reads) = (driver, reads) };
        outcome
    }

    fn describe(&self) -> KenningPredicted {
        KenningPredicted {
            size: 0,
            state: self.prediction.state().map_or(ptr::null(), |state| state.chunks.as_ptr().cast()),
            drawn_position: self.prediction.drawn_position().unwrap_or_default(),
            corrections: self.prediction.corrections(),
            parent: self.prediction.parent().unwrap_or(KENNING_NONE),
        }
    }
}

fn being_updated() -> Failure {
    fail(KENNING_ERROR_STATE, "the prediction is being updated")
}

/// Makes a prediction for a client. It outlasts sessions. End it with kenning_prediction_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_prediction_new(
    client: Option<&mut KenningClient>,
    predictor: *const KenningPredictor,
    prediction: *mut *mut KenningPrediction,
) -> KenningStatus {
    let prediction = unsafe { output(prediction) };
    call(client, |client| {
        client.driver.check_not_lent()?;
        let (out, predictor) = (prediction?, unsafe { checked_size(predictor).map(|_| *predictor) }?);
        predictor.check()?;
        let mut prediction = Prediction::new(|state: &State| state.at);
        if predictor.snap_distance != 0.0 {
            prediction = prediction.snap_distance(predictor.snap_distance);
        }
        let inner = Some(Predicting { predictor, prediction, values: Lender::default() });
        out.write(Box::into_raw(Box::new(KenningPrediction { inner, is_doomed: false })));
        Ok(())
    })
}

/// Frees a prediction, which may be null, before or after its client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_prediction_free(prediction: *mut KenningPrediction) {
    match unsafe { prediction.as_mut() } {
        Some(KenningPrediction { inner: None, is_doomed }) => *is_doomed = true,
        Some(_) => drop(unsafe { Box::from_raw(prediction) }),
        None => {}
    }
}

/// Brings a prediction up to the time, and describes it. Call it in each drawn frame, after sending the inputs that are
/// due.
///
/// `read` is given each new owner state, and `step` then every pending input again. Otherwise `step` is given only the
/// new ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_prediction_update(
    client: *mut KenningClient,
    prediction: *mut KenningPrediction,
    predicted: *mut KenningPredicted,
) -> KenningStatus {
    let mut begun = None;
    let status = call(unsafe { client.as_mut() }, |client| {
        let (size, now) = (unsafe { checked_size(predicted) }?, client.driver.current()?.1);
        let inner = required(unsafe { prediction.as_mut() })?.inner.take();
        begun = Some((inner.ok_or_else(being_updated)?, size, now));
        Ok(())
    });
    let Some((mut inner, size, now)) = begun else { return status };
    // SAFETY: none of the three is null, and a callback that frees a handle only dooms it.
    unsafe {
        let outcome = inner.update(client, now);
        if outcome.is_ok() {
            let described = inner.describe();
            let state = if (*prediction).is_doomed { ptr::null() } else { described.state };
            write_sized(predicted, size, &KenningPredicted { state, ..described });
        }
        (*prediction).inner = Some(inner);
        let status = call(client.as_mut(), |_| outcome);
        if (*prediction).is_doomed {
            kenning_prediction_free(prediction);
        }
        if (*client).is_doomed {
            kenning_free(client);
        }
        status
    }
}

/// Gives where in the realm to draw a prediction at a render tick, if the state of a passenger is its offset. With no
/// parent that is its `drawn_position`. It gives KENNING_ERROR_ABSENT while there is no state, or the selected store does
/// not hold the parent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kenning_prediction_drawn_in_realm(
    client: Option<&mut KenningClient>,
    prediction: Option<&KenningPrediction>,
    tick: f64,
    position: *mut [f64; 3],
) -> KenningStatus {
    let position = unsafe { output(position) };
    read(client, position, |store| {
        let Predicting { prediction, .. } = required(prediction)?.inner.as_ref().ok_or_else(being_updated)?;
        let absent = || fail(KENNING_ERROR_ABSENT, "the prediction has no state, or its parent is not held");
        prediction.drawn_in_realm(store, tick).ok_or_else(absent)
    })
}
