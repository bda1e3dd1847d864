using System;

namespace Kenning.Client
{
    internal interface IPrediction
    {
        void Update(Store store, Session? session, double now);
    }

    /// <summary>
    /// The first owned entity, as it will be once the server has applied every input. It is not thread-safe.
    /// </summary>
    /// <remarks>
    /// Its functions run only inside an update. They may not send an input, drive the client or update a prediction.
    /// If one throws, so does the update, and there is no state until the next.
    /// </remarks>
    /// <typeparam name="TState">All that the step function changes.</typeparam>
    public sealed class Prediction<TState> : IPrediction where TState : struct
    {
        // The seconds in which a correction fades to a third or so.
        private const double Fade = 0.1;

        // Less than this many metres is rounding, and is not counted.
        private const double LeastCorrection = 0.001;

        private readonly Func<OwnedEntity, TState?> read;
        private readonly Func<TState, PendingInput, TState> step;
        private readonly Func<TState, Vec3> position;
        private double snapDistance = 5;

        // The rest is as the last update left it, and means nothing while there is no state. The inputs stand for
        // the session, on one server.
        private InputQueue? queue;
        private ulong? realm;
        private Reference entity;
        private uint? parent;

        // The store's count of owner states, and the last input that the state reflects.
        private long ownerStates;
        private long stepped;

        // Where the state is, where it was before its last step, and what is still drawn of corrections.
        private Vec3 at;
        private Vec3 before;
        private Vec3 offset;
        private double updatedAt;

        /// <summary>Makes a prediction with no state yet.</summary>
        /// <param name="read">Makes a state from each new owner state, or gives null if it cannot.</param>
        /// <param name="step">
        /// Gives the state after an input, as the server would. After each read it has every pending input again.
        /// </param>
        /// <param name="position">Says where a state is, with Z = 0 in a flat realm.</param>
        public Prediction(
            Func<OwnedEntity, TState?> read, Func<TState, PendingInput, TState> step, Func<TState, Vec3> position)
        {
            this.read = read ?? throw new ArgumentNullException(nameof(read));
            this.step = step ?? throw new ArgumentNullException(nameof(step));
            this.position = position ?? throw new ArgumentNullException(nameof(position));
        }

        /// <summary>A longer correction than this is a teleport, and is not faded. The default is 5 m.</summary>
        /// <exception cref="ArgumentException">It is negative or NaN.</exception>
        public double SnapDistance
        {
            get => snapDistance;
            set
            {
                ClientOptions.Check(value >= 0, "SnapDistance must be at least 0.");
                snapDistance = value;
            }
        }

        /// <summary>The state after the newest input. Null while the session controls nothing.</summary>
        public TState? State { get; private set; }

        /// <summary>Where to draw it: between its last two steps, with what is left of any corrections.</summary>
        public Vec3? DrawnPosition { get; private set; }

        /// <summary>The network id of the entity that it was attached to at the last update.</summary>
        public uint? Parent => State.HasValue ? parent : null;

        /// <summary>How many owner states have moved it by more than a millimetre.</summary>
        public long Corrections { get; private set; }

        /// <summary>
        /// Where in the realm to draw it, if a passenger's state is its <see cref="OwnedEntity.Offset"/>. With no
        /// parent that is <see cref="DrawnPosition"/>. Null while the store does not hold the parent.
        /// </summary>
        /// <param name="store">The one that the parent is drawn from.</param>
        /// <param name="tick">The render tick.</param>
        public Vec3? DrawnInRealm(Store store, double tick)
        {
            if (store == null) throw new ArgumentNullException(nameof(store));
            if (DrawnPosition is not Vec3 drawn || Parent is not uint id) return DrawnPosition;
            bool isHeld = store.TryFind(id, out EntityRef carrier) && carrier.Table.IsPositioned;
            return isHeld ? carrier.Table.DrawnPose(carrier.Row, tick).Place(drawn) : null;
        }

        /// <summary>Brings it up to now. Call it in each drawn frame, after sending the inputs that are due.</summary>
        public void Update(Connection client) =>
            (client ?? throw new ArgumentNullException(nameof(client))).Predict(this);

        /// <inheritdoc cref="Update(Connection)"/>
        public void Update(ClientCore client, double now) =>
            (client ?? throw new ArgumentNullException(nameof(client))).Predict(this, now);

        void IPrediction.Update(Store store, Session? current, double now)
        {
            bool hadState = State.HasValue && queue == current?.Inputs;
            TState state = State.GetValueOrDefault();
            (State, DrawnPosition, queue) = (null, null, current?.Inputs);
            if (current == null || store.Owned.IsEmpty) return;

            (OwnedEntity owned, InputQueue inputs) = (store.Owned[0], current.Inputs);
            if (!hadState) stepped = 0;
            // An input that was applied before it was stepped through would look like a correction.
            bool goesOn = hadState && realm == store.Realm?.Id && entity == owned.Reference
                && parent == owned.Parent && Math.Min(store.LastInput, inputs.Last) <= stepped;
            offset = Sum(default, offset, Math.Exp(-Math.Max(0, now - updatedAt) / Fade));
            if (!goesOn || ownerStates != store.OwnerStates)
            {
                TState? fresh = read(owned);
                if (!fresh.HasValue) return;
                state = fresh.GetValueOrDefault();
                foreach (PendingInput input in inputs.Pending)
                {
                    if (input.Number <= stepped) state = step(state, new PendingInput(input.Made, isReplay: true));
                }

                MoveTo(position(state), goesOn);
            }

            foreach (PendingInput input in inputs.Pending)
            {
                if (input.Number <= stepped) continue;
                state = step(state, input);
                (before, at) = (at, position(state));
            }

            (realm, entity, parent, ownerStates) = (store.Realm?.Id, owned.Reference, owned.Parent, store.OwnerStates);
            (State, stepped, updatedAt) = (state, inputs.Last, now);
            DrawnPosition = Sum(Sum(before, Sum(at, before, -1), inputs.Pacer.Progress(now)), offset, 1);
        }

        private static Vec3 Sum(in Vec3 a, in Vec3 b, double times) =>
            new Vec3(a.X + b.X * times, a.Y + b.Y * times, a.Z + b.Z * times);

        /// <summary>A correction is drawn where the old state would have been, unless that is too far.</summary>
        private void MoveTo(in Vec3 to, bool isCorrection)
        {
            Vec3 error = Sum(at, to, -1);
            double distance = Math.Sqrt(error.X * error.X + error.Y * error.Y + error.Z * error.Z);
            if (isCorrection && distance > LeastCorrection) Corrections++;
            bool fades = isCorrection && distance <= snapDistance;
            (at, before, offset) = fades ? (to, Sum(before, error, -1), Sum(offset, error, 1)) : (to, to, default);
        }
    }
}
