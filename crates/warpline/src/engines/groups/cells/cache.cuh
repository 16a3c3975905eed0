// A block's cache of the cells that come up first, which are likely the hot ones. Others spill.
//
// Neighbouring lanes use neighbouring copies of a cell, so that few groups are no bottleneck.
#pragma once
#include "thread/stride_loops.cuh"

namespace warpline {

// A `Cell` is `kWords` of its `Word`, which lie `copies` apart here. It has `update_shared`, and
// `join` with zero as its identity.
template <class Cell>
class CellCache {
  using Word = typename Cell::Word;

 public:
  DEVICE CellCache(u32 slots, u32 copies, u32 probes)
      : slots_(slots),
        copies_(copies),
        probes_(probes),
        cells_(static_cast<Word*>(shared_memory())),
        own_(cells_ + (thread_index() & (copies - 1))),
        owners_(reinterpret_cast<u32*>(cells_ + slots * copies * Cell::kWords)) {}

  DEVICE void clear() const {
    for_each_in_block(slots_, [&](u32 at) { owners_[at] = kFree; });
    for_each_in_block(slots_ * copies_ * Cell::kWords, [&](u32 at) { cells_[at] = 0; });
  }

  // Returns whether the cell has a place here. It is looked for at `home` first.
  DEVICE bool update(u32 cell, u32 home, Cell bits) const {
    u32 slot = home & (slots_ - 1);
    // Relaxed: a slot's owner changes once, from free, and only barriers publish its cells.
    if (const u32 owner = load_shared_relaxed(owners_ + slot); owner != cell) {
      if (owner != kFree && probes_ == 1) return false;
      slot = find(owners_, slots_, probes_, cell, slot);
      if (slot == kFree) return false;
    }
    bits.update_shared(own_ + slot * Cell::kWords * copies_, copies_);
    return true;
  }

  // Hands each cell to `spill`. It has a barrier before and after.
  template <class Spill>
  DEVICE void drain(Spill spill) const {
    sync_block();
    for_each_in_block(slots_, [&](u32 at) {
      if (owners_[at] == kFree) return;
      Cell bits = {};
      UNROLL_IF(false)
      for (u32 k = 0; k < copies_; k++) {
        Word* const first = cells_ + at * Cell::kWords * copies_ + ((k + at) & (copies_ - 1));
        Cell copy;
        UNROLL
        for (int w = 0; w < Cell::kWords; w++)
          copy.words[w] = first[w * copies_], first[w * copies_] = 0;
        bits = bits.join(copy);
      }
      spill(owners_[at], bits);
      owners_[at] = kFree;
    });
    sync_block();
  }

 private:
  static constexpr u32 kFree = ~0u;

  // Cells that meet part ways at once. Inlined, this loop would split the warp for good.
  static DEVICE_OUTLINED u32 find(u32* owners, u32 slots, u32 probes, u32 cell, u32 slot) {
    UNROLL_IF(false)
    for (; probes > 0; probes--, slot = (slot + (cell * 0x9e3779b1 >> 12 | 1)) & (slots - 1)) {
      u32 owner = load_shared_relaxed(owners + slot);
      if (owner == kFree) owner = atomic_cas(owners + slot, kFree, cell);
      if (owner == cell || owner == kFree) return slot;
    }
    return kFree;
  }

  u32 slots_, copies_, probes_;
  Word *cells_, *own_;
  u32* owners_;
};

}  // namespace warpline
