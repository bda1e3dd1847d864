using System;

namespace Kenning.Client
{
    /// <summary>Holds the latest footprint until it may be sent.</summary>
    internal sealed class FootprintPacer
    {
        // 200 ms, less what rounding may take from a difference of two times.
        private const double IntervalSeconds = 0.2 - 1e-9;

        private readonly Writer unsent = new Writer();
        private readonly Writer body = new Writer();
        private double sentAt = double.NegativeInfinity;

        public void Set(ReadOnlySpan<Vec3> vertices, int axes)
        {
            ClientOptions.Check(axes is 2 or 3, "A footprint has 2 or 3 axes.");
            ClientOptions.Check(vertices.Length is >= 3 and <= 16, "A footprint has 3 to 16 vertices.");
            foreach (Vec3 vertex in vertices) ClientOptions.Check(vertex.IsFinite, "A footprint's vertices must be finite.");
            unsent.Clear();
            unsent.U8((byte)axes);
            unsent.U8((byte)vertices.Length);
            foreach (Vec3 vertex in vertices) unsent.Point(vertex, axes);
        }

        public void Drop() => unsent.Clear();

        public void WriteDue(Writer outgoing, Store store, double now)
        {
            if (unsent.Length == 0 || now - sentAt < IntervalSeconds) return;
            body.Begin(ClientMessage.Footprint);
            body.U8(store.Epoch);
            body.Var((ulong)store.Tick);
            body.Raw(unsent.Span);
            outgoing.Bytes(body.Span);
            sentAt = now;
            Drop();
        }
    }
}
