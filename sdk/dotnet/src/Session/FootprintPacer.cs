using System;

namespace Kenning.Client
{
    /// <summary>Holds the latest footprint until it may be sent.</summary>
    internal sealed class FootprintPacer
    {
        // 200 ms, less what rounding may take from a difference of two times.
        private const double IntervalSeconds = 0.2 - 1e-9;

        private readonly Writer latest = new Writer();
        private readonly Writer body = new Writer();
        private double sentAt = double.NegativeInfinity;
        private bool isUnsent;

        public void Set(ReadOnlySpan<Vec3> vertices, int axes)
        {
            ClientOptions.Check(axes is 2 or 3, "A footprint has 2 or 3 axes.");
            ClientOptions.Check(vertices.Length is >= 3 and <= 16, "A footprint has 3 to 16 vertices.");
            foreach (Vec3 vertex in vertices)
            {
                ClientOptions.Check(vertex.IsFinite, "A footprint's vertices must be finite.");
            }

            latest.Clear();
            latest.U8((byte)axes);
            latest.U8((byte)vertices.Length);
            foreach (Vec3 vertex in vertices) latest.Point(vertex, axes);
            isUnsent = true;
        }

        /// <summary>The latest may not have been taken, and a camera at rest would never replace it.</summary>
        public void Resend() => isUnsent = latest.Length > 0;

        public void Forget()
        {
            latest.Clear();
            isUnsent = false;
        }

        public void WriteDue(Writer outgoing, Store store, double now)
        {
            if (!isUnsent || now - sentAt < IntervalSeconds) return;
            body.Begin(ClientMessage.Footprint);
            body.U8(store.Epoch);
            body.Var((ulong)store.Tick);
            body.Raw(latest.Span);
            outgoing.Bytes(body.Span);
            (sentAt, isUnsent) = (now, false);
        }
    }
}
