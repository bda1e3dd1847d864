//! Listings and the bazaar. Writing a key field is all it takes to move a listing into a group or out of it.

use std::collections::{HashMap, VecDeque};

use anyhow::Result;
use fastrand::Rng;
use indexmap::IndexMap;
use kenning::{Entity, Route, Server};

use super::schema::{BAZAAR, Listing, Player, Sold};

const LISTINGS_EACH: usize = 3;
/// The bazaar is topped up to this many. Players' offers come on top.
const STALLS: usize = 4;
const MAKES: [&str; 6] = ["Amber", "Brass", "Copper", "Glass", "Oak", "Silver"];
const WARES: [&str; 7] = ["bell", "compass", "flute", "kettle", "lantern", "ring", "spyglass"];

#[derive(Clone, Copy)]
struct Seller {
    player: Entity,
    key: u32,
}

#[derive(Default)]
pub struct Market {
    listings: IndexMap<Entity, Seller>,
    /// Each player's listings, so that a crowd can leave at once.
    shops: HashMap<Entity, Vec<Entity>>,
    /// The oldest is first, and is the next to sell.
    bazaar: VecDeque<Entity>,
}

impl Market {
    pub fn open_shop(&mut self, server: &mut Server, player: Entity, key: u32, rng: &mut Rng) -> Result<()> {
        (0..LISTINGS_EACH).try_for_each(|_| self.list(server, Seller { player, key }, rng))
    }

    pub fn close_shop(&mut self, server: &mut Server, player: Entity) -> Result<()> {
        for listing in self.shops.remove(&player).unwrap_or_default() {
            self.listings.swap_remove(&listing);
            if !server.is_ghost(listing) {
                server.despawn(listing)?;
            }
        }
        self.bazaar.retain(|listing| self.listings.contains_key(listing));
        Ok(())
    }

    /// A player's listings as they stand. They have no position, so they do not follow it to another worker by themselves.
    pub fn stock(&self, server: &Server, player: Entity) -> Vec<Listing> {
        let read = |(&listing, seller): (&Entity, &Seller)| {
            let (name, price) = (server.get(listing, Listing::NAME)?, server.get(listing, Listing::PRICE)?);
            Some(Listing { name, price, seller: seller.key, stall: server.get(listing, Listing::STALL)? })
        };
        self.listings.iter().filter(|(_, seller)| seller.player == player).filter_map(read).collect()
    }

    pub fn reopen_shop(&mut self, server: &mut Server, player: Entity, stock: &[Listing]) -> Result<()> {
        for listing in stock {
            let entity = server.spawn(None, listing)?;
            self.listings.insert(entity, Seller { player, key: listing.seller });
            self.shops.entry(player).or_default().push(entity);
            self.bazaar.extend((listing.stall == BAZAAR).then_some(entity));
        }
        Ok(())
    }

    pub fn is_sold_by(&self, listing: Entity, player: Entity) -> bool {
        self.listings.get(&listing).is_some_and(|seller| seller.player == player)
    }

    pub fn offer(&mut self, server: &mut Server, listing: Entity) -> Result<()> {
        if !self.bazaar.contains(&listing) {
            self.bazaar.push_back(listing);
        }
        Ok(server.set(listing, Listing::STALL, BAZAAR)?)
    }

    /// Sells the oldest listing in the bazaar, and gives its seller a new one.
    pub fn sell(&mut self, server: &mut Server, rng: &mut Rng) -> Result<()> {
        if let Some(listing) = self.bazaar.pop_front()
            && let Some(seller) = self.unlist(listing)
            && let Some(name) = server.get(listing, Listing::NAME)
            && let Some(price) = server.get(listing, Listing::PRICE)
            && let Some(gold) = server.get(seller.player, Player::GOLD)
        {
            server.set(seller.player, Player::GOLD, gold + u64::from(price))?;
            server.emit(Route::Controller(seller.player), &Sold { name, price })?;
            server.despawn(listing)?;
            self.list(server, seller, rng)?;
        }
        Ok(())
    }

    /// With the stalls full, an offer waits its turn, so its seller has time to see it on sale.
    pub fn fill_stalls(&mut self, server: &mut Server, rng: &mut Rng) -> Result<()> {
        while self.bazaar.len() < STALLS.min(self.listings.len()) {
            self.offer(server, self.listings.keys()[rng.usize(..self.listings.len())])?;
        }
        Ok(())
    }

    fn unlist(&mut self, listing: Entity) -> Option<Seller> {
        let seller = self.listings.swap_remove(&listing)?;
        self.shops.get_mut(&seller.player)?.retain(|&it| it != listing);
        Some(seller)
    }

    fn list(&mut self, server: &mut Server, seller: Seller, rng: &mut Rng) -> Result<()> {
        let name = format!("{} {}", MAKES[rng.usize(..MAKES.len())], WARES[rng.usize(..WARES.len())]);
        let listing = server.spawn(None, &Listing { name, price: rng.u32(5..100), seller: seller.key, stall: 0 })?;
        self.listings.insert(listing, seller);
        self.shops.entry(seller.player).or_default().push(listing);
        Ok(())
    }
}
