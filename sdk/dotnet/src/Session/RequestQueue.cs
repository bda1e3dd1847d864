using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Kenning.Client
{
    /// <summary>
    /// One session's subscription requests: sent in order, within the server's rate, until each is settled.
    /// </summary>
    internal sealed class RequestQueue
    {
        public const int Limit = 1_048_576;

        // A refill that is due exactly now may fall short of a whole token by rounding.
        private const double Slack = 1e-9;

        // A request takes its sequence when it is first sent, so one that is cancelled before then leaves no gap.
        private readonly Queue<Request> waiting = new Queue<Request>();
        private readonly Dictionary<long, Request> unsettled = new Dictionary<long, Request>();
        private readonly Writer body = new Writer();
        private double rate;
        private double depth;
        private double tokens;
        private double refilledAt;
        private long nextToSend = 1;
        private long next = 1;

        public RequestQueue(Catalog catalog, double now) => FillBucket(catalog, now);

        public long Next => next;

        public Task<RequestResult> Add(bool subscribe, int set, long key, CancellationToken cancellation)
        {
            if (waiting.Count + unsettled.Count == Limit)
            {
                throw new InvalidOperationException("1,048,576 subscription requests are already unsettled.");
            }

            var request = new Request(subscribe, set, key, cancellation);
            waiting.Enqueue(request);
            return request.Task;
        }

        public void WriteDue(Writer outgoing, double now)
        {
            Refill(now);
            while (tokens + Slack >= 1 && NextDue() is Request request)
            {
                tokens--;
                body.Begin(ClientMessage.Request);
                body.Var((ulong)nextToSend++);
                body.U8(request.Subscribe ? (byte)1 : (byte)0);
                body.Var((ulong)request.Set);
                body.Var((ulong)request.Key);
                outgoing.Bytes(body.Span);
            }
        }

        public void ResendFrom(long sequence) => nextToSend = Math.Min(nextToSend, sequence);

        /// <summary>Another server has had none of them.</summary>
        public void Move(Catalog from, Catalog to, double now)
        {
            bool IsDropped(Request request)
            {
                request.Set = Declaration.Named(to.Sets, from.Sets[request.Set].Name)?.Index ?? -1;
                if (request.Set < 0) request.Settle(new RequestResult(RequestOutcome.Dropped));
                return request.Set < 0;
            }

            foreach (long sequence in unsettled.Keys.ToArray())
            {
                if (IsDropped(unsettled[sequence])) unsettled.Remove(sequence);
            }

            for (int left = waiting.Count; left > 0; left--)
            {
                Request request = waiting.Dequeue();
                if (!IsDropped(request)) waiting.Enqueue(request);
            }

            FillBucket(to, now);
            nextToSend = 1;
        }

        public void Answer(long sequence, uint code) =>
            Settle(sequence, new RequestResult(code == 0 ? RequestOutcome.Applied : RequestOutcome.Refused, code));

        public void Refuse(long sequence, uint reason, double now)
        {
            if (reason != (uint)Refusal.Rate)
            {
                Settle(sequence, new RequestResult(RequestOutcome.Rejected, reason));
            }
            else if (unsettled.ContainsKey(sequence))
            {
                Refill(now);
                tokens = 0;
                ResendFrom(sequence);
            }
        }

        public void DropAll()
        {
            foreach (
                Request request in unsettled.OrderBy(entry => entry.Key).Select(entry => entry.Value).Concat(waiting))
            {
                request.Settle(new RequestResult(RequestOutcome.Dropped));
            }
        }

        /// <summary>Moves <see cref="nextToSend"/> to the request that should go next, if one may.</summary>
        private Request? NextDue()
        {
            for (; nextToSend < next; nextToSend++)
            {
                if (unsettled.TryGetValue(nextToSend, out Request? again)) return again;
            }

            while (unsettled.Count < Math.Max(2 * depth, 64) && waiting.TryDequeue(out Request? fresh))
            {
                if (fresh.Task.IsCanceled) continue;
                unsettled.Add(next++, fresh);
                return fresh;
            }

            return null;
        }

        private void Settle(long sequence, RequestResult result)
        {
            if (unsettled.Remove(sequence, out Request? request)) request.Settle(result);
        }

        private void FillBucket(Catalog catalog, double now) =>
            (rate, depth, tokens, refilledAt) = (catalog.RequestRate, catalog.RequestDepth, catalog.RequestDepth, now);

        private void Refill(double now)
        {
            if (now <= refilledAt) return;
            tokens = Math.Min(depth, tokens + (now - refilledAt) * rate);
            refilledAt = now;
        }

        // Continuations run later, so that none of the application's code runs in the middle of a frame.
        private sealed class Request : TaskCompletionSource<RequestResult>
        {
            public readonly bool Subscribe;
            public int Set;
            public readonly long Key;
            private readonly CancellationTokenRegistration registration;

            public Request(bool subscribe, int set, long key, CancellationToken cancellation)
                : base(TaskCreationOptions.RunContinuationsAsynchronously)
            {
                (Subscribe, Set, Key) = (subscribe, set, key);
                if (cancellation.CanBeCanceled)
                {
                    registration = cancellation.Register(() => TrySetCanceled(cancellation));
                }
            }

            public void Settle(RequestResult result)
            {
                TrySetResult(result);
                registration.Dispose();
            }
        }
    }
}
