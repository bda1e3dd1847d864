using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Kenning.Client
{
    // What the application sends.
    public sealed partial class ClientCore
    {
        /// <summary>
        /// Queues a command, whose end <see cref="CommandSettled"/> reports. While the link is lost it waits for the
        /// resume. False if there is no session, or 1,024 commands are unsettled.
        /// </summary>
        /// <remarks>
        /// Send as many inputs as are due. An input has no outcome, and only the lack of a session turns it away. Its
        /// <paramref name="sequence"/> is its number among inputs, so a command may have the same.
        /// </remarks>
        /// <exception cref="ArgumentException">
        /// It lacks values, is too large for the server, or is from another catalog.
        /// </exception>
        public bool TrySend(CommandBuilder command, double now, out long sequence)
        {
            if (command == null) throw new ArgumentNullException(nameof(command));
            sequence = 0;
            if (session == null) return false;
            CheckDeclared(session.Welcome.Catalog.Commands, command.Info);
            CheckTime(now);
            double drawnTick = ShownTick(now);
            if (!command.Info.IsInput)
            {
                return session.Commands.TryAdd(command, Store, drawnTick, session.Welcome.MaxClientBody, out sequence);
            }

            CheckNotPredicting("send an input");
            sequence = session.Inputs.Add(command, Store.Tick, drawnTick, now);
            return true;
        }

        /// <summary>
        /// Asks for a group. Requests go in order, within the server's rate, and are retried if refused for it.
        /// </summary>
        /// <param name="set">A set from the store's catalog.</param>
        /// <param name="key">The group's key. Cast a <see cref="ulong"/> to get its bits.</param>
        /// <param name="cancellation">
        /// Ends the wait, and withdraws the request if it is unsent. One that was sent still takes effect.
        /// </param>
        /// <exception cref="ArgumentException">The set is from another catalog.</exception>
        /// <exception cref="InvalidOperationException">
        /// There is no session, or 1,048,576 requests are unsettled.
        /// </exception>
        public Task<RequestResult> SubscribeAsync(
            SetDef set, long key, CancellationToken cancellation = default) =>
            Request(true, set, key, cancellation);

        /// <summary>Gives a group up. It shares the queue and the rules of <see cref="SubscribeAsync"/>.</summary>
        public Task<RequestResult> UnsubscribeAsync(
            SetDef set, long key, CancellationToken cancellation = default) =>
            Request(false, set, key, cancellation);

        /// <summary>
        /// Says what the camera covers, for a ClientRegion. Call it as often as you like: the latest goes at most every
        /// 200 ms. The server forgets it when the session ends or leaves the realm. False if there is no session.
        /// </summary>
        /// <param name="vertices">3 to 16, and at least 4 in a volumetric realm.</param>
        /// <param name="axes">2, which ignores Z, or 3, which a volumetric realm needs.</param>
        /// <exception cref="ArgumentException">
        /// There are too few or too many vertices, or one is not finite.
        /// </exception>
        public bool TrySetFootprint(ReadOnlySpan<Vec3> vertices, int axes = 2)
        {
            if (session == null) return false;
            footprint.Set(vertices, axes);
            return true;
        }

        private static void CheckDeclared<T>(IReadOnlyList<T> all, T item) where T : Declaration
        {
            if (item.Index >= all.Count || all[item.Index] != item)
            {
                throw new ArgumentException($"{item} is from another catalog.");
            }
        }

        private Task<RequestResult> Request(bool subscribe, SetDef set, long key, CancellationToken cancellation)
        {
            if (set == null) throw new ArgumentNullException(nameof(set));
            if (cancellation.IsCancellationRequested) return Task.FromCanceled<RequestResult>(cancellation);
            if (session == null) throw new InvalidOperationException("There is no session: wait to be welcomed.");
            CheckDeclared(session.Welcome.Catalog.Sets, set);
            return session.Requests.Add(subscribe, set.Index, key, cancellation);
        }
    }
}
