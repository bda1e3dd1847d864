using System;
using System.Buffers.Binary;
using System.Runtime.InteropServices;
using Kenning.Client;

namespace Kenning.Server
{
    /// <summary>What a server is, and what it has been doing.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct ServerState
    {
        private readonly nuint size;
        private readonly ulong catalogHash;
        private readonly long tickPeriodNs, lastTick, lastTickNs, missedTicks, sessions, entities, realms, bytes;

        internal ServerState(int size) : this() => this.size = (nuint)size;

        /// <summary>The time from one tick to the next.</summary>
        public TimeSpan TickPeriod => TimeSpan.FromTicks(tickPeriodNs / 100);

        /// <summary>The number of the last tick, which is 0 before the first.</summary>
        public long LastTick => lastTick;

        /// <summary>How long the engine took over it.</summary>
        public TimeSpan LastTickTime => TimeSpan.FromTicks(lastTickNs / 100);

        /// <summary>How many ticks <see cref="GameServer.Wait"/> has left out.</summary>
        public long MissedTicks => missedTicks;

        /// <summary>Sessions now, with those that wait for a resume.</summary>
        public long Sessions => sessions;

        /// <summary>Entities now.</summary>
        public long Entities => entities;

        /// <summary>Realms now.</summary>
        public long Realms => realms;

        /// <summary>The bytes of all frames and datagrams so far.</summary>
        public long Bytes => bytes;

        internal ulong CatalogHash =>
            BitConverter.IsLittleEndian ? BinaryPrimitives.ReverseEndianness(catalogHash) : catalogHash;
    }

    /// <summary>A session's link, and what it has been sent.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct SessionState
    {
        private readonly nuint size;
        private readonly long frames, bytes, skips, resets, refusals, eventsLost, roundTripUs, jitterUs;
        private readonly double loss;
        private readonly byte hasLinkQuality, usesDatagrams;

        internal SessionState(int size) : this() => this.size = (nuint)size;

        /// <summary>Frames sent.</summary>
        public long Frames => frames;

        /// <summary>The bytes of those frames, and of datagrams.</summary>
        public long Bytes => bytes;

        /// <summary>Ticks without a frame, because its link was behind or lost.</summary>
        public long Skips => skips;

        /// <summary>Frames that started its view over, the first included.</summary>
        public long Resets => resets;

        /// <summary>Commands, requests and footprints turned away.</summary>
        public long Refusals => refusals;

        /// <summary>Events dropped.</summary>
        public long EventsLost => eventsLost;

        /// <summary>How good its link is, or null until that has acknowledged something.</summary>
        public LinkQuality? LinkQuality => hasLinkQuality == 0
            ? null
            : new LinkQuality(TimeSpan.FromTicks(10 * roundTripUs), TimeSpan.FromTicks(10 * jitterUs), loss);

        /// <summary>Whether its motion is going in datagrams.</summary>
        public bool UsesDatagrams => usesDatagrams != 0;
    }
}
