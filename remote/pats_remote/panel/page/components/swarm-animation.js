// A force-directed layout of the swarm between snapshots. Leaders and flocks come from the daemon. Each particle is
// attracted to its reported position and repelled by its neighbours, so that all stay visible and can be tapped.

const ANCHOR_STIFFNESS = 0.0002;
const FLOCK_COHESION = 0.0018;
const FLOCK_SEPARATION = 0.012;
const BOUNDARY_STIFFNESS = 0.02;
const LEADER_STIFFNESS = 0.035;
const VELOCITY_DAMPING = 0.86;
const SCALE_EASING = 0.06;

/** @typedef {{x: number, y: number}} Point */
/** @typedef {Point & {node: SwarmParticle, vx: number, vy: number, scale: number, isRemoved: boolean, followerCount: number}} Particle */

/** @param {SwarmParticle[]} nodes */
export const groupByFlock = (nodes) =>
  [...new Set(nodes.map((node) => node.flock))].map((flock) => nodes.filter((node) => node.flock === flock));

export class SwarmAnimation {
  /** @type {Map<string, Particle>} */
  particles = new Map();
  /** @type {Particle[][]} */
  flocks = [];
  width = 1;
  height = 1;
  #stepCount = 0;

  /** The radius in pixels of a particle without followers. Decreases with particle density. */
  get baseRadius() {
    return Math.min(13, Math.sqrt((this.width * this.height) / Math.max(this.particles.size, 1)) / 6.2);
  }

  /** @param {Particle} particle */
  getRadius(particle) {
    return this.baseRadius * particle.scale * (1 + 0.22 * Math.sqrt(particle.followerCount));
  }

  /** @param {Particle} particle */
  getLeader(particle) {
    return particle.isRemoved ? undefined : this.particles.get(particle.node.leader ?? "");
  }

  /** @param {number} width @param {number} height */
  setSize(width, height) {
    for (const particle of this.particles.values()) {
      particle.x *= width / this.width;
      particle.y *= height / this.height;
    }
    Object.assign(this, { width, height });
  }

  /** @param {SwarmParticle[]} nodes */
  setNodes(nodes) {
    for (const particle of this.particles.values()) Object.assign(particle, { isRemoved: true, followerCount: 0 });
    for (const node of nodes) {
      // Jitter gives coincident particles a direction in which to separate.
      const [x, y] = [node.x * this.width + Math.random(), node.y * this.height + Math.random()];
      const particle = this.particles.get(node.uri) ?? { x, y, vx: 0, vy: 0, scale: 0, followerCount: 0 };
      this.particles.set(node.uri, Object.assign(particle, { node, isRemoved: false }));
    }
    for (const particle of this.particles.values()) {
      const leader = this.getLeader(particle);
      if (leader) leader.followerCount++;
    }
    this.flocks = groupByFlock(nodes).map((flock) => flock.flatMap((node) => this.particles.get(node.uri) ?? []));
  }

  /** Advances the simulation by 1/60 s. */
  advanceStep() {
    const [particles, { baseRadius }] = [[...this.particles.values()], this];
    this.#stepCount++;
    particles.forEach((particle, index) => {
      const { node, x, y } = particle;
      const phase = this.#stepCount / 110 + node.hue;
      particle.vx += ANCHOR_STIFFNESS * ((0.1 + 0.8 * node.x) * this.width - x) + 0.012 * Math.cos(phase);
      particle.vy += ANCHOR_STIFFNESS * ((0.1 + 0.8 * node.y) * this.height - y) + 0.012 * Math.sin(1.3 * phase);
      const leader = this.getLeader(particle);
      if (leader) {
        const extension = getDistance(particle, leader) - baseRadius * (4.6 - 1.4 * node.similarity);
        applyRepulsion(particle, leader, -LEADER_STIFFNESS * Math.min(extension, 2 * baseRadius));
      }
      for (const other of particles.slice(index + 1)) {
        const distance = getDistance(particle, other) / baseRadius;
        if (distance >= 7) continue;
        applyRepulsion(particle, other, baseRadius * (0.005 * (7 - distance) + 0.12 * Math.max(0, 3 - distance)));
      }
    });
    this.#applyFlockForces(baseRadius);
    for (const particle of particles) this.#moveParticle(particle, baseRadius);
  }

  /** Returns each flock with its centroid and an estimate of its bounding radius. */
  getFlockBounds() {
    return this.flocks.map((flock) => {
      /** @param {"x" | "y"} axis */
      const getMean = (axis) => flock.reduce((sum, particle) => sum + particle[axis], 0) / flock.length;
      return {
        flock,
        x: getMean("x"),
        y: getMean("y"),
        radius: this.baseRadius * (1 + 2.55 * Math.sqrt(flock.length)),
      };
    });
  }

  /** @param {number} baseRadius */
  #applyFlockForces(baseRadius) {
    const circles = this.getFlockBounds();
    for (const circle of circles) {
      let [ax, ay] = [0, 0];
      for (const other of circles) {
        const distance = getDistance(circle, other) || 1;
        const overlap = Math.max(0, circle.radius + other.radius + 2 * baseRadius - distance);
        const force = (FLOCK_SEPARATION * overlap * other.radius) / (circle.radius + other.radius) / distance;
        ax += force * (circle.x - other.x);
        ay += force * (circle.y - other.y);
      }
      for (const particle of circle.flock) {
        particle.vx += ax + FLOCK_COHESION * (circle.x - particle.x);
        particle.vy += ay + FLOCK_COHESION * (circle.y - particle.y);
      }
    }
  }

  /** @param {Particle} particle @param {number} baseRadius */
  #moveParticle(particle, baseRadius) {
    const margin = this.getRadius(particle) + 4;
    /** @type {(position: number, extent: number) => number} */
    const getBoundaryForce = (position, extent) =>
      BOUNDARY_STIFFNESS * (Math.max(0, 4 * baseRadius - position) - Math.max(0, position - extent + 4 * baseRadius));
    particle.vx = VELOCITY_DAMPING * (particle.vx + getBoundaryForce(particle.x, this.width));
    particle.vy = VELOCITY_DAMPING * (particle.vy + getBoundaryForce(particle.y, this.height));
    particle.x = Math.min(Math.max(particle.x + particle.vx, margin), this.width - margin);
    particle.y = Math.min(Math.max(particle.y + particle.vy, margin), this.height - margin);
    particle.scale += SCALE_EASING * ((particle.isRemoved ? 0 : 1) - particle.scale);
    if (particle.isRemoved && particle.scale < 0.05) this.particles.delete(particle.node.uri);
  }

  /** @param {Point} point @param {number} maxDistance */
  findNearestNode(point, maxDistance) {
    return [...this.particles.values()]
      .filter((particle) => !particle.isRemoved && getDistance(particle, point) < maxDistance)
      .sort((a, b) => getDistance(a, point) - getDistance(b, point))
      .at(0)?.node;
  }
}

/** @param {Point} a @param {Point} b */
const getDistance = (a, b) => Math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2);

/** @param {Particle} a @param {Particle} b @param {number} force negative for attraction */
function applyRepulsion(a, b, force) {
  const factor = force / (getDistance(a, b) || 1);
  const [ax, ay] = [(a.x - b.x) * factor, (a.y - b.y) * factor];
  a.vx += ax;
  a.vy += ay;
  b.vx -= ax;
  b.vy -= ay;
}
