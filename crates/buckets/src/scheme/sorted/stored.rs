//! Signatures and their regions, as the store holds them.

use bytemuck::{Pod, Zeroable, cast};
use transport::Scale;
use transport::signature::{self, Layout, Signature};

use crate::store::{Entry, Region};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Header {
    box_scale: Scale,
    centre_scale: Scale,
    radius: f64,
}

#[inline(always)]
pub fn signature(entry: Entry<'_>) -> Signature<'_> {
    Signature { rounding: cast(entry.header.tag), codes: entry.key }
}

#[inline]
pub fn unpack(region: &Region<impl AsRef<[u8]>>) -> signature::Region<&[u8]> {
    let (Header { box_scale, centre_scale, radius }, body) =
        (cast(region.header), region.body.as_ref());
    let (centre, sides) = body.split_at(body.len() / 3);
    let (low, high) = sides.split_at(centre.len());
    signature::Region { box_scale, low, high, centre_scale, centre, radius }
}

pub fn cover(width: usize, regions: &[Region<&[u8]>]) -> Region {
    pack(Layout::new(width).cover(&Vec::from_iter(regions.iter().map(unpack))))
}

pub fn pack(region: signature::Region) -> Region {
    let signature::Region { box_scale, low, high, centre_scale, centre, radius } = region;
    Region {
        header: cast(Header { box_scale, centre_scale, radius }),
        body: [centre, low, high].concat(),
    }
}
