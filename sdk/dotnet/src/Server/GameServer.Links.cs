using System;
using System.Security.Cryptography;
using static Kenning.Server.Native;

namespace Kenning.Server
{
    public sealed unsafe partial class GameServer
    {
        private readonly Lease outgoing = new Lease("Write what is outgoing before the next Tick.");
        private byte[] outgoingBytes = Array.Empty<byte>();

        /// <summary>
        /// Starts taking clients. A URL with no address, such as <c>ws://:4001</c>, is on loopback alone. It returns
        /// the URL by which a client on this machine reaches each.
        /// </summary>
        public string[] Listen(params string[] urls) => Listen(new ListenOptions(), urls);

        /// <summary>The same, with options.</summary>
        public string[] Listen(ListenOptions options, params string[] urls)
        {
            NativeListenOptions native = options.ToNative(arena.Reset());
            Check(kenning_server_listen(handle, arena.Texts(urls, out nuint count), count, &native));
            var bound = new string[urls.Length];
            for (uint index = 0; index < bound.Length; index++)
            {
                byte* url;
                Check(kenning_server_url(handle, index, &url));
                bound[index] = LentText(url);
            }

            return bound;
        }

        /// <summary>
        /// In place of listening: notes a new connection of the game's own transport, and the client's IP address.
        /// </summary>
        public Link OpenLink(string? address = null)
        {
            const int Bytes = 16;
            byte* entropy = stackalloc byte[Bytes];
            RandomNumberGenerator.Fill(new Span<byte>(entropy, Bytes));
            Link found;
            Check(kenning_server_open_link(handle, arena.Reset().Optional(address), entropy, &found));
            return found;
        }

        /// <summary>
        /// Takes bytes that arrived on a link, cut anywhere. <paramref name="afterTick"/> is how long after you sent
        /// the last tick's output they came. Without it, round trips are rounded down to whole ticks.
        /// </summary>
        public void Receive(Link link, ReadOnlySpan<byte> bytes, TimeSpan afterTick = default)
        {
            fixed (byte* first = bytes)
            {
                Check(kenning_server_receive(handle, link, first, (nuint)bytes.Length, Microseconds(afterTick)));
            }
        }

        /// <summary>Says that a link also has datagrams, which hold up to this many bytes.</summary>
        public void SetDatagramSize(Link link, uint bytes) =>
            Check(kenning_server_set_datagram_size(handle, link, bytes));

        /// <summary>The same as <see cref="Receive"/>, for one whole datagram.</summary>
        public void ReceiveDatagram(Link link, ReadOnlySpan<byte> bytes, TimeSpan afterTick = default)
        {
            fixed (byte* first = bytes)
            {
                Check(kenning_server_receive_datagram(
                    handle, link, first, (nuint)bytes.Length, Microseconds(afterTick)));
            }
        }

        /// <summary>
        /// Says that you have passed in all that came up to this long after you sent the last tick's output. Without
        /// that, inputs wait up to a tick longer than they need to.
        /// </summary>
        public void NoteRead(TimeSpan afterTick) => Check(kenning_server_note_read(handle, Microseconds(afterTick)));

        /// <summary>Notes whether a link is backed up. While it is, its session is skipped.</summary>
        public void SetCongested(Link link, bool isCongested) =>
            Check(kenning_server_set_congested(handle, link, Flag(isCongested)));

        /// <summary>Notes that a connection has ended. Its session waits to be resumed.</summary>
        public void LinkLost(Link link) => Check(kenning_server_link_lost(handle, link));

        /// <summary>What the last tick has for the game's own links. Write all of it, in order.</summary>
        public Outbox Outgoing()
        {
            NativeOutgoing* first;
            nuint count;
            Check(kenning_server_outgoing(handle, &first, &count));
            // They are copied, since nothing could stop a span of the library's memory from outliving it.
            int length = 0;
            for (nuint index = 0; index < count; index++)
            {
                var bytes = new ReadOnlySpan<byte>(first[index].Bytes, (int)first[index].Length);
                int end = checked(length + bytes.Length);
                if (end > outgoingBytes.Length) Array.Resize(ref outgoingBytes, (int)Math.Min(2L * end, int.MaxValue));
                bytes.CopyTo(outgoingBytes.AsSpan(length));
                length = end;
            }

            return new Outbox(this, outgoing, first, (int)count, outgoingBytes);
        }
    }
}
