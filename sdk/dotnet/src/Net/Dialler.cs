using System;
using System.Collections.Generic;
using System.Linq;

namespace Kenning.Client
{
    /// <summary>
    /// Chooses among a client's addresses. Each is started when a try fails or the one before has had its head start,
    /// and the first link to open is kept.
    /// </summary>
    internal sealed class Dialler
    {
        private const int MaxAddresses = 8;

        // An address carries on after its head start, so a slow handshake can still win.
        private const double HeadStartSeconds = 3;
        private const double LongestSeconds = 10;

        private readonly Uri[] addresses;
        private readonly Func<Uri, Link> open;
        private readonly Queue<int> untried = new Queue<int>();
        private readonly List<(int Index, Link Link, double StartedAt)> tries = new List<(int, Link, double)>();
        private readonly List<string> failures = new List<string>();

        // The one that last opened, and whether it brought a Welcome. The first has the benefit of the doubt.
        private int opened;
        private bool hasWorked = true;
        private double nextStartAt;

        public Dialler(IEnumerable<Uri> addresses, Func<Uri, Link> open)
        {
            (this.addresses, this.open) = (addresses.Take(MaxAddresses + 1).ToArray(), open);
            ClientOptions.Check(this.addresses.Length is > 0 and <= MaxAddresses, "There must be 1 to 8 addresses.");
            foreach (Uri address in this.addresses) Check(address);
        }

        /// <summary>
        /// Starts dialling or goes on with it. It gives the link that opened, or why none did, or for now neither.
        /// </summary>
        public Link? Advance(double now, out string? failure)
        {
            failure = null;
            if (tries.Count == 0) Restart(now);
            for (int at = 0; at < tries.Count; at++)
            {
                (int index, Link link, double startedAt) = tries[at];
                // Read first, since a link that opened may have ended too.
                string? ended = link.Ending ?? (now - startedAt >= LongestSeconds ? "no answer in 10 s" : null);
                if (link.HasConnected) return Keep(at);
                if (ended == null) continue;
                link.Close();
                tries.RemoveAt(at--);
                // Without a path or a query, which may be secret.
                failures.Add($"{addresses[index].Scheme}://{addresses[index].Authority}: {ended}");
                nextStartAt = now;
            }

            if (now >= nextStartAt && untried.TryDequeue(out int next))
            {
                tries.Add((next, open(addresses[next]), now));
                nextStartAt = now + HeadStartSeconds;
            }

            if (tries.Count == 0) failure = string.Join("; ", failures);
            return null;
        }

        /// <summary>The link that last opened has brought a Welcome, so its address works.</summary>
        public void NoteWelcomed() => hasWorked = true;

        public void Abandon()
        {
            foreach ((_, Link link, _) in tries) link.Close();
            tries.Clear();
        }

        private static void Check(Uri? address)
        {
            string? scheme = address?.IsAbsoluteUri == true ? address.Scheme : null;
            ClientOptions.Check(
                scheme is "ws" or "wss" or "https" || (scheme is "tcp" or "tls" && address!.Port > 0),
                "An address must be tcp://host:port or tls://host:port, or begin with ws://, wss:// or https://.");
        }

        private void Restart(double now)
        {
            untried.Clear();
            failures.Clear();
            if (hasWorked) untried.Enqueue(opened);
            for (int index = 0; index < addresses.Length; index++)
            {
                // After one that did not work it goes round from the next, so that each has its turn.
                if (!hasWorked) untried.Enqueue((opened + 1 + index) % addresses.Length);
                else if (index != opened) untried.Enqueue(index);
            }

            nextStartAt = now;
        }

        private Link Keep(int at)
        {
            Link link = tries[at].Link;
            (opened, hasWorked) = (tries[at].Index, false);
            tries.RemoveAt(at);
            Abandon();
            return link;
        }
    }
}
