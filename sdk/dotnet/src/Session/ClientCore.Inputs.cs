using System;

namespace Kenning.Client
{
    // What the application is told of its inputs, and what a prediction is lent.
    public sealed partial class ClientCore
    {
        private readonly Handlers<Action<Refusal>> onInputRefused = new Handlers<Action<Refusal>>();
        private bool isPredicting;

        /// <summary>The server has begun to pass over inputs. It does not say so again until it takes one.</summary>
        public event Action<Refusal>? InputRefused
        {
            add => onInputRefused.Add(value);
            remove => onInputRefused.Remove(value);
        }

        /// <summary>
        /// The inputs that <see cref="Store.Owned"/> does not reflect yet, oldest first. They are valid until the
        /// client is next driven or sends an input.
        /// </summary>
        public ReadOnlySpan<PendingInput> PendingInputs => session == null ? default : session.Inputs.Pending;

        /// <summary>
        /// How many inputs to send now: one for each tick that has come due. Ask once in each drawn frame. The server
        /// steers this pace, so that they reach it just in time. It is 0 while there is no link.
        /// </summary>
        public int InputsDue(double now)
        {
            CheckTime(now);
            return frames != null && Store.Catalog!.HasInputs ? session!.Inputs.Pacer.CountDue(now) : 0;
        }

        /// <summary>Holds the store and the inputs still, while the game's functions are given them.</summary>
        internal void Predict(IPrediction prediction, double now)
        {
            CheckTime(now);
            CheckNotPredicting("update a prediction");
            isPredicting = true;
            try
            {
                prediction.Update(Store, session, now);
            }
            finally
            {
                isPredicting = false;
            }
        }

        internal void CheckNotPredicting(string what)
        {
            if (isPredicting) throw new InvalidOperationException($"A prediction's functions may not {what}.");
        }
    }
}
