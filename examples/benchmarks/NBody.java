// args: 3200000
// interpreter args: 100000

import java.util.Random;

/** Planets under gravity: double arithmetic and square roots on the fields of mutable objects. */
public class NBody {
    static final double STEP = 0.001;

    static final class Body {
        final double mass;
        double x, y, z;
        double vx, vy, vz;

        Body(double mass) {
            this.mass = mass;
        }

        void attract(Body other) {
            double dx = other.x - x;
            double dy = other.y - y;
            double dz = other.z - z;
            double squared = dx * dx + dy * dy + dz * dz;
            double pull = STEP / (squared * Math.sqrt(squared));
            accelerate(dx, dy, dz, pull * other.mass);
            other.accelerate(dx, dy, dz, -pull * mass);
        }

        void accelerate(double dx, double dy, double dz, double factor) {
            vx += dx * factor;
            vy += dy * factor;
            vz += dz * factor;
        }

        void move() {
            x += vx * STEP;
            y += vy * STEP;
            z += vz * STEP;
        }
    }

    static Body[] solarSystem(int planets) {
        Random random = new Random(2);
        Body[] bodies = new Body[planets + 1];
        bodies[0] = new Body(1);
        for (int i = 1; i <= planets; i++) {
            Body planet = new Body(random.nextDouble() / 10_000);
            planet.x = i + random.nextDouble() / 2;
            planet.z = random.nextDouble() / 10;
            planet.vy = Math.sqrt(1 / planet.x);
            bodies[i] = planet;
        }
        return bodies;
    }

    static void advance(Body[] bodies) {
        for (int i = 0; i < bodies.length; i++) {
            for (int j = i + 1; j < bodies.length; j++) {
                bodies[i].attract(bodies[j]);
            }
        }
        for (Body body : bodies) {
            body.move();
        }
    }

    public static void main(String[] args) {
        int steps = Integer.parseInt(args[0]);
        Body[] bodies = solarSystem(8);
        for (int step = 0; step < steps; step++) {
            advance(bodies);
        }
        long checksum = 0;
        for (Body body : bodies) {
            checksum = checksum * 31 + Double.doubleToLongBits(body.x + body.y + body.z);
        }
        System.out.println("x " + bodies[1].x + ", checksum " + checksum);
    }
}
