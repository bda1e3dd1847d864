using System;

namespace Kenning.Client
{
    // Parents blocks.
    public sealed partial class Store
    {
        private readonly Forest forest = new Forest();
        private bool hasParentRecords;
        private uint enters;

        /// <summary>
        /// The ids that the last frame attached, detached or gave another parent. Entering with a parent counts.
        /// </summary>
        public ReadOnlySpan<uint> Reparented => forest.Reparented.Span;

        /// <summary>The tick that the link's span reaches back to from this frame.</summary>
        internal long Covered => Math.Max(0, StreamTick - span);

        internal uint CountEnter() => enters++;

        internal ChildEntities ChildrenOf(uint id) => new ChildEntities(this, forest.FirstChildOf(id));

        private void ReadParents(ref Reader block)
        {
            while (block.HasMore)
            {
                Protocol.Require(
                    TryFind(block.Var32(), out EntityRef entity) && entity.Table.IsPositioned,
                    "a parent record names an id that is not held, or has no position");
                uint parent = block.Var32();
                entity.Table.ReadParentRecord(ref block, entity.Row, parent);
                forest.Attach(entity.Id, parent);
                hasParentRecords = true;
            }
        }

        /// <summary>
        /// Looks ahead in a reset, since an enter takes over a path before its parent record comes. All have entered
        /// in this frame, so no record has a position.
        /// </summary>
        private void CloseFormerPathsOfChildren(Reader blocks)
        {
            while (blocks.HasMore)
            {
                var type = (Block)blocks.Var32();
                var block = new Reader(blocks.Bytes());
                while (type == Block.Parents && block.HasMore)
                {
                    (uint id, uint parent) = (block.Var32(), block.Var32());
                    if (parent != 0 && former.Items.Remove(id, out Former old)) ClosePath(old.Path);
                }
            }
        }
    }
}
