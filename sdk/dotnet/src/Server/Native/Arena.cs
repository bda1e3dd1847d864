using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;

namespace Kenning.Server
{
    /// <summary>Native memory for one call's arguments, which the next call uses again.</summary>
    internal sealed unsafe class Arena
    {
        private const int Alignment = 8, FirstBytes = 4096;

        // Each is over twice the one before, and only the last is taken from. None is freed while this lives.
        private readonly List<IntPtr> blocks = new List<IntPtr>();
        private byte* block;
        private long capacity, used;

        ~Arena() => blocks.ForEach(Marshal.FreeHGlobal);

        /// <summary>How many calls have arguments here while the game's code runs, and may make other calls.</summary>
        public int Holds { get; set; }

        public Arena Reset()
        {
            if (Holds == 0) used = 0;
            return this;
        }

        public T* Take<T>(long count) where T : unmanaged
        {
            long bytes = (count * sizeof(T) + Alignment - 1) & -Alignment;
            if (block == null || bytes > capacity - used)
            {
                long larger = Math.Max(FirstBytes, 2 * capacity + bytes);
                blocks.Add(Marshal.AllocHGlobal((IntPtr)larger));
                block = (byte*)blocks[blocks.Count - 1];
                (capacity, used) = (larger, 0);
            }

            used += bytes;
            return (T*)(block + used - bytes);
        }

        /// <summary>Text as UTF-8, with a NUL after its <paramref name="length"/>.</summary>
        public byte* Utf8(string text, out int length)
        {
            length = Encoding.UTF8.GetByteCount(text);
            byte* bytes = Take<byte>(length + 1L);
            fixed (char* letters = text) Encoding.UTF8.GetBytes(letters, text.Length, bytes, length);
            bytes[length] = 0;
            return bytes;
        }

        /// <summary>A C string, or null. A NUL in it would hide the rest, so it becomes U+FFFD.</summary>
        public byte* Optional(string? text) => text == null ? null : Utf8(text.Replace('\0', '\ufffd'), out _);

        public byte* Text(string text) =>
            Optional(text ?? throw new ArgumentNullException(nameof(text), "A name or a text is null."));

        public byte** Texts(IReadOnlyList<string> texts, out nuint count)
        {
            int length = texts.Count;
            var pointers = (byte**)Take<IntPtr>(length);
            for (int index = 0; index < length; index++) pointers[index] = Text(texts[index]);
            count = (nuint)length;
            return pointers;
        }
    }
}
