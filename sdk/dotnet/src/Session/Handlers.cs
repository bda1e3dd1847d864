using System;

namespace Kenning.Client
{
    /// <summary>
    /// An event's handlers, kept apart so that one that throws stops no other, and raising allocates nothing.
    /// </summary>
    internal sealed class Handlers<T> where T : Delegate
    {
        private readonly object gate = new object();
        private Delegate? combined;

        /// <summary>Each is a <typeparamref name="T"/>. A change replaces the array.</summary>
        public Delegate[] All { get; private set; } = Array.Empty<Delegate>();

        public void Add(T? handler)
        {
            lock (gate) Set(Delegate.Combine(combined, handler));
        }

        public void Remove(T? handler)
        {
            lock (gate) Set(Delegate.Remove(combined, handler));
        }

        private void Set(Delegate? all) => (combined, All) = (all, all?.GetInvocationList() ?? Array.Empty<Delegate>());
    }
}
